"""A magic's line, with the notebook's variables in it."""

import argparse
import re
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.commands.arguments import Parser, parse_line
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime.run import Run

_VARIABLE = re.compile(r"\$([^\W\d]\w*)|\$?\{([^\W\d]\w*)\}")


def read_line(parser: Parser, line: str) -> argparse.Namespace | None:
    """None after `--help`."""
    if (arguments := parse_line(parser, line)) is None:
        return None
    if getattr(arguments, "command", "") == "eval":  # It takes objects, and expands its own.
        return arguments
    takes_objects = getattr(arguments, "command", "") in ("show", "diff", "export", "sweep")
    for name in ("target", "run", "resume", "replay", "a", "b", "table", "output"):
        value = getattr(arguments, name, None)
        if (value := expand(str(value) if name == "output" and value else value)) is None:
            continue
        if not (takes_objects and name in ("run", "a", "b", "table")):
            value = value.id if isinstance(value, Run) else str(value)
        setattr(arguments, name, Path(value) if name == "output" else value)
    return arguments


def expand(value: Any) -> Any:
    """`$name` and `{name}` as IPython has them, but after parsing: a value can't become a flag."""
    if not isinstance(value, str):
        return value
    namespace = host.notebook_namespace()

    def look_up(match: re.Match[str]) -> Any:
        return namespace.get(match[1] or match[2], match[0])

    if whole := _VARIABLE.fullmatch(value):
        if (whole[1] or whole[2]) not in namespace:
            message = f"{value} names no variable of this notebook."
            raise WorkflowError(Problem(message, "Run the cell that sets it first."))
        return look_up(whole)
    return _VARIABLE.sub(lambda match: str(look_up(match)), value)
