"""Compiles `${…}` into functions of a scope. Data is only ever an argument, never source."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from agentic_nb.errors import Invalid, StepFailure
from agentic_nb.spec import allowance, limits, syntax
from agentic_nb.spec.attachments import as_words
from agentic_nb.spec.scope import Path, Scope, read, single_truth

Evaluator = Callable[[Scope], Any]

_DOTTED_PATH = re.compile(rf"(?:{'|'.join(syntax.ROOTS)})(?:\.[^\W\d]\w*)*")
_DASHED_NAME = re.compile(
    rf"\b(steps|inputs)\.(\w+(?:-(?!(?:{'|'.join(syntax.ROOTS)})\b)[^\W\d]\w*\b(?!\())+)"
)


class Compiled(NamedTuple):
    evaluate: Evaluator
    reads: tuple[Path, ...] = ()  # As much of each path as is known before running.
    is_path: bool = False  # Its value is just what its one path leads to.


def constant(value: Any) -> Evaluator:
    return lambda scope: value


def compile_value(text: str) -> Compiled:
    """Exactly one expression gives its object. Anything else gives text."""
    if whole := syntax.EXPRESSION.fullmatch(text.strip()):
        return _expression(whole.group(1).strip())
    return _interpolation(text)


def compile_template(text: str) -> Compiled:
    """Text that may also hold `{% for %}` and `{% if %}`."""
    if "{%" not in text:
        return _interpolation(text)
    from agentic_nb.spec.jinja import compile_statements

    source = "".join(
        literal.replace("${", "${'$'}{") + ("" if expression is None else f"${{ {expression} }}")
        for literal, expression in syntax.split(text)
    )
    return Compiled(*compile_statements(source))


def compile_condition(text: str) -> Compiled:
    """Gives True, False, or None where the condition is null."""
    whole = syntax.EXPRESSION.fullmatch(text.strip())
    evaluate, reads, _ = _expression(whole[1].strip() if whole else syntax.as_one_expression(text))

    def decide(scope: Scope) -> bool | None:
        value = evaluate(scope)
        if isinstance(value, str):
            raise StepFailure(
                f'The condition `{text}` came out as text, and even "false" would count as true. '
                "Compare it with == or `in`, or declare it as a boolean."
            )
        value = single_truth(value)
        return None if value is None else bool(value)

    return Compiled(decide, reads)


def _expression(source: str) -> Compiled:
    if _DOTTED_PATH.fullmatch(source):
        path = tuple(source.split("."))
        return Compiled(lambda scope: read(scope, path), (path,), is_path=True)
    if dashed := _DASHED_NAME.search(source):
        raise Invalid(
            f"reads {dashed[0]}, where the dash means minus.",
            f'Write {dashed[1]}["{dashed[2]}"].',
            near=dashed[0],
        )
    # Most workflows never get here, and are spared Jinja's import and compile time.
    from agentic_nb.spec.jinja import compile_expression

    return Compiled(*compile_expression(source))


def _interpolation(text: str) -> Compiled:
    parts = [
        (literal, None if source is None else _expression(source))
        for literal, source in syntax.split(text)
    ]
    if not any(part for _, part in parts):
        return Compiled(constant("".join(literal for literal, _ in parts)))

    def render(scope: Scope) -> str:
        pieces, size = [], 0
        for literal, part in parts:
            pieces.append(piece := literal + as_words(part.evaluate(scope)) if part else literal)
            if (size := size + len(piece)) > limits.MADE_CHARACTERS:
                allowance.refuse()
        return "".join(pieces)

    return Compiled(render, tuple(path for _, part in parts if part for path in part.reads))
