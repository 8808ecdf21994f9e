"""Where a `${…}` begins and ends. The YAML reader and the expression compiler must agree on it."""

import re
from collections.abc import Iterator

from agentic_nb.errors import Invalid

ROOTS = ("inputs", "steps", "context", "item", "index", "loop")

_QUOTED = r"""'(?:[^'\\]|\\.){0,10000}+'|"(?:[^"\\]|\\.){0,10000}+\""""


def _body(depth: int) -> str:
    # Stopping at the next `${` keeps a file full of unclosed ones linear to scan.
    nested = rf"|\{{{_body(depth - 1)}\}}" if depth else ""
    return rf"""(?:[^{{}}'"$\\]++|\\.|{_QUOTED}|\$(?!\{{){nested})*+"""


EXPRESSION = re.compile(rf"\$\{{({_body(4)})\}}", re.DOTALL)
_MARKER = re.compile(r"\$?\$\{")
_FOREIGN = re.compile(
    rf"\{{\{{-?\s*((?:{'|'.join(ROOTS)})(?:[.\[|][^{{}}]{{0,200}}?|\s\|[^{{}}]{{0,200}}?)?)\s*-?\}}\}}"
)
_QUOTED_OR_EXPRESSION = re.compile(rf"{EXPRESSION.pattern}|{_QUOTED}", re.DOTALL)


def split(text: str) -> Iterator[tuple[str, str | None]]:
    """Pairs of literal text and the source of the expression after it, if there is one."""
    position = 0
    while marker := _MARKER.search(text, position):
        literal = _literal(text[position : marker.start()])
        if marker.group() == "$${":
            yield literal + "${", None
            position = marker.end()
        elif expression := EXPRESSION.match(text, marker.start()):
            yield literal, expression.group(1).strip()
            position = expression.end()
        else:
            raise Invalid(
                "has a ${ that is never closed.",
                "Close it with } and close any quotes inside it, or write $${ for a literal ${.",
                near=text[marker.start() : marker.start() + 12].partition("\n")[0],
            )
    yield _literal(text[position:]), None


def _literal(text: str) -> str:
    if foreign := _FOREIGN.search(text):
        raise Invalid(
            f"has {foreign.group()}, which would stay literal text.",
            f"Write ${{{foreign.group(1)}}}.",
            near=foreign.group(),
        )
    return text


def as_one_expression(condition: str) -> str:
    """`${a} == 'x' and ${b}` as `(a) == 'x' and (b)`."""

    def parenthesize(match: re.Match[str]) -> str:
        if match.group(1) is not None:
            return f"({match.group(1).strip()})"
        if EXPRESSION.search(match.group()):
            raise Invalid(
                f"has {match.group()} in a condition, where quotes make it literal text.",
                "Remove the quotes around ${…}.",
                near=match.group(),
            )
        return match.group()

    return _QUOTED_OR_EXPRESSION.sub(parenthesize, condition).strip()
