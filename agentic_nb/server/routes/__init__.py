"""Importing this fills the table of routes."""

from agentic_nb.server.routes import (
    agents,
    catalogues,
    editor,
    evaluations,
    events,
    gates,
    operations,
    runs,
    workflows,
)

__all__ = [
    "agents",
    "catalogues",
    "editor",
    "evaluations",
    "events",
    "gates",
    "operations",
    "runs",
    "workflows",
]
