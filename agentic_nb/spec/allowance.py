"""Keeps one evaluation of an expression or a template from making more than the limit.

What is made is counted afterwards. What can be far larger than what it is made from is also
estimated beforehand.
"""

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import Any, NoReturn

from agentic_nb.errors import Severity, StepFailure
from agentic_nb.spec import limits

ENTRY = 10  # An entry of a list counts as so many characters.
TURN = 100  # And one turn of a loop.

_WIDTHS = re.compile(r"%(?:\([^)]*\))?[-+ #0]*(\d*|\*)(?:\.(\d*|\*))?")

# Unset while compiling, so that Jinja's attempts to work out constants come to nothing.
left: ContextVar[int] = ContextVar("left")


def refuse() -> NoReturn:
    raise StepFailure(
        f"An expression or a template may make at most {limits.MADE_CHARACTERS:,} characters, "
        f"where a list's entry counts {ENTRY} and a loop's turn {TURN}. "
        "Use less of the data, or do this in a python step.",
        Severity.FINAL,
    )


def spend(amount: int) -> None:
    expect(amount)
    left.set(left.get() - amount)


def expect(amount: int) -> None:
    if amount > left.get():
        refuse()


def length(value: Any) -> int:
    if isinstance(value, str | bytes):
        return len(value)
    return ENTRY * len(value) if isinstance(value, list | tuple | dict | range) else 0


def weight(value: Any) -> int:
    """With all that is inside it, as often as it is there. It stops counting at the limit."""
    total, most, parts = 0, left.get(), [value]
    while parts and total <= most:
        total += length(part := parts.pop())
        if isinstance(part, list | tuple | dict):
            parts += part.values() if isinstance(part, dict) else part
    return total


def formatted(form: Any, *values: Any, **named: Any) -> int:
    if not isinstance(form, str | bytes):
        return 0
    widths = [width for found in _WIDTHS.findall(str(form)) for width in found]
    if "*" in widths:
        raise StepFailure("Write a format's width as a number, and not as *.")
    repeats = len(widths) // 2 if "%(" in str(form) else 1
    return sum(int(width[:20] or 0) for width in widths) + repeats * weight([values, named])


def _replaced(text: Any, old: Any, new: Any, count: Any = None) -> int:
    return (str(text).count(str(old)) if count is None or count < 0 else count) * len(str(new))


def _indented(text: Any, width: Any = 4, *_: Any, **__: Any) -> int:
    return (len(str(text).splitlines()) + 1) * (len(width) if isinstance(width, str) else width)


def _wrapped(
    text: Any,
    width: int = 79,
    break_long_words: Any = True,
    wrapstring: Any = "",
    *_: Any,
    **__: Any,
) -> int:
    return len(text) * (ENTRY + len(wrapstring or ""))


def _joined(entries: Any, d: Any = "", attribute: Any = None) -> int:
    return len(entries) * len(str(d)) + (0 if attribute else weight(entries))


def _summed(entries: Any, attribute: Any = None, start: Any = 0) -> int:
    """Adding up lists copies the sum each time. That is quick, but not for ever."""
    return len(entries) ** 2 // ENTRY if isinstance(start, list | tuple) else 0


# By the name of a filter or a method: about how much it would make.
ESTIMATES: dict[str, Callable[..., int]] = {
    "batch": lambda _, linecount, fill_with=None: (fill_with is not None) * ENTRY * linecount,
    "center": lambda _, width=80: width,
    "format": formatted,
    "indent": _indented,
    "join": _joined,
    "replace": _replaced,
    "round": lambda _, precision=0, method="": abs(precision) ** 2,
    "slice": lambda _, slices, fill_with=None: TURN * slices,
    "string": weight,
    "sum": _summed,
    "tojson": lambda value, indent=None: weight(value) * (1 + (length(indent) or indent or 0) // 8),
    "wordwrap": _wrapped,
}


def metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that pays for what it goes through and for what it makes."""
    estimate = ESTIMATES.get(name)
    first = hasattr(function, "jinja_pass_arg")  # Jinja gives some an argument of its own.

    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if estimate:
            expect(estimate(*arguments[first:], **options))
        made = function(*arguments, **options)
        spend(max(length(arguments[first]), length(made)))
        return made

    return call
