"""The `agentic-nb` command."""

from agentic_nb.cli.app import main

__all__ = ["main"]
