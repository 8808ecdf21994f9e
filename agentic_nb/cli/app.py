"""Parses the command line and calls a command. Results go to stdout, the rest to stderr.

Each command is imported when it is asked for, so that a notebook's kernel starts at once.
"""

import io
import sys
from collections.abc import Sequence

from agentic_nb.cli.showing import INVALID, tell
from agentic_nb.commands.arguments import command_parser
from agentic_nb.errors import WorkflowError


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A narrow locale must not cost a run its result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = command_parser("agentic-nb", in_notebook=False).parse_args(argv)
        if arguments.command in ("run", "resume", "sweep", "eval", "compare-engines", "demo"):
            from agentic_nb.cli.running import run_command

            return run_command(arguments)
        if arguments.command == "serve":
            from agentic_nb.cli.serving import serve_command

            return serve_command(arguments)
        from agentic_nb.cli.looking import look_command

        return look_command(arguments)
    except WorkflowError as error:
        tell(error)
        return INVALID
