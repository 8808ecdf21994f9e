"""The types that inputs and outputs can declare."""

import inspect
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from agentic_nb.errors import Invalid, closest
from agentic_nb.spec import frames


def _is_boolean(value: Any) -> bool:
    return isinstance(value, bool) or getattr(type(value), "__name__", "") in ("bool", "bool_")


def _is_table(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(row, Mapping) for row in value)
    return frames.is_frame(value)


TYPES: dict[str, Callable[[Any], bool]] = {
    "string": lambda value: isinstance(value, str),
    "boolean": _is_boolean,
    "integer": lambda value: isinstance(value, Integral) and not isinstance(value, bool),
    "number": lambda value: isinstance(value, Real) and not isinstance(value, bool),
    "array": lambda value: isinstance(value, list | tuple) or frames.is_vector(value),
    "object": lambda value: isinstance(value, Mapping),
    "table": _is_table,
    "any": lambda value: True,
}
TYPE_NAMES = {name: name for name in TYPES} | {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


def refuse_if_used(value: Any) -> None:
    """Reading a generator for the second time would give nothing, and no error."""
    if inspect.isgenerator(value) and inspect.getgeneratorstate(value) != inspect.GEN_CREATED:
        raise Invalid("has a generator that has been read already.", "Make it anew, or use a list.")


def near_miss(word: str) -> str | None:
    """The type name that `word` probably misspells."""
    if word.lower() in TYPE_NAMES:
        return word.lower()
    # Too many real words are one letter from a short name: hint, lint, many.
    return closest(word, (name for name in TYPE_NAMES if len(name) > 3), cutoff=0.8)


def type_of(value: Any) -> str:
    if value is None:
        return "null"
    matches = (name for name, fits in TYPES.items() if name != "any" and fits(value))
    return next(matches, type(value).__name__)


def with_article(noun: str) -> str:
    return noun if noun == "null" else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def is_among(value: Any, choices: tuple[Any, ...]) -> bool:
    """Like `in`, except that true is not 1."""
    is_scalar = value is None or type_of(value) in ("string", "boolean", "integer", "number")
    return is_scalar and any(
        value == choice and _is_boolean(value) == _is_boolean(choice) for choice in choices
    )
