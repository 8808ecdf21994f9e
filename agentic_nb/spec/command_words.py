"""Splits a command into words before its `${…}` are filled in, so that data stays in its word."""

import re
import shlex

from agentic_nb.errors import Invalid
from agentic_nb.spec.syntax import EXPRESSION

_OPERATOR = re.compile(r"""'[^']*+'|"(?:[^"\\]|\\.)*+"|(?<!\S)(\d?[|&;<>]++\d?)(?!\S)""")
_HOLE = "\ue000"


def split_command(command: str) -> list[str]:
    # Passed on as words, `rm a && b` would remove b too.
    if operator := next(filter(None, _OPERATOR.findall(command)), None):
        raise Invalid(f"has {operator} in a command, but no shell reads it.", "Run one program.")
    try:
        return shlex.split(command)
    except ValueError as error:
        raise Invalid(f"has a command that can't be split into words: {error}.") from None


def split_template(command: str) -> list[str]:
    expressions = (match[0] for match in EXPRESSION.finditer(command))
    words = split_command(EXPRESSION.sub(_HOLE, command))
    return [re.sub(_HOLE, lambda _: next(expressions, _HOLE), word) for word in words]
