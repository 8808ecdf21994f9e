"""Errors that name their cause and their remedy."""

import enum
from collections.abc import Iterable
from dataclasses import dataclass
from unicodedata import normalize

_EXCERPT_WIDTH = 100


@dataclass(frozen=True, slots=True)
class Problem:
    """One thing wrong with a definition, an input or a setting. Positions count from 1."""

    message: str
    remedy: str = ""
    source: str = ""
    line: int | None = None
    column: int | None = None
    excerpt: str = ""

    def __str__(self) -> str:
        position = f"line {self.line}, column {self.column}" if self.line else ""
        place = ", ".join(filter(None, [self.source, position]))
        headline = f"{place}: {self.message}" if place else self.message
        return "\n".join(filter(None, [headline, self._pointer(), self.remedy]))

    def _pointer(self) -> str:
        if not self.excerpt.strip() or self.column is None:
            return ""
        start = max(0, self.column - _EXCERPT_WIDTH * 3 // 4)
        shown = self.excerpt[start : start + _EXCERPT_WIDTH].replace("\t", " ")
        return f"{shown}\n{' ' * (self.column - 1 - start)}^"


class PlainError(Exception):
    """An error whose message says everything, so that IPython shows none of our frames."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class WorkflowError(PlainError):
    """A definition, an input or a setting is invalid. Nothing has run."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        heading = [f"{len(self.problems)} problems"] if len(self.problems) > 1 else []
        return "\n\n".join(heading + [str(problem) for problem in self.problems])


class Invalid(Exception):
    """A fault found by code that doesn't know where in the file it is; its caller does.

    `message` reads on from a subject such as `step "tally"`. `near` is text to point at.
    """

    def __init__(self, message: str, remedy: str = "", near: str = "") -> None:
        super().__init__(f"{message} {remedy}".strip())
        self.message = message
        self.remedy = remedy
        self.near = near


class Severity(enum.IntEnum):
    PASSING = enum.auto()  # Another attempt may work.
    FINAL = enum.auto()  # Another attempt would fail alike.
    FATAL = enum.auto()  # So would every other item.


class StepFailure(Exception):
    """A step can't go on, for a reason that a traceback would not explain any better."""

    def __init__(self, message: str, severity: Severity = Severity.PASSING) -> None:
        super().__init__(message)
        self.severity = severity


class Forbidden(StepFailure):
    """A guard stopped something. The run's views say so, even if the step goes on."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Severity.FINAL)


def missing_extra(feature: str, extra: str) -> WorkflowError:
    remedy = f'Install agentic-nb with its `{extra}` extra: in its clone, pip install ".[{extra}]".'
    return WorkflowError(Problem(f"{feature} needs packages that are not installed.", remedy))


def closest(word: object, known: Iterable[object], cutoff: float = 0.6) -> str | None:
    """The known name that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    names = {str(name).lower(): str(name) for name in known}
    matches = get_close_matches(str(word).lower()[:100], names, n=1, cutoff=cutoff)
    return names[matches[0]] if matches else None


def suggest(word: object, known: Iterable[object], otherwise: str = "") -> str:
    """A remedy for an unknown name: the closest known one, else the choices."""
    names = [str(name) for name in known]
    composed = normalize("NFC", str(word))
    if twins := [n for n in names if n != str(word) and normalize("NFC", n) == composed]:
        return f'"{twins[0]}" looks the same, but its accents are encoded otherwise. Copy it.'
    if match := closest(word, names):
        return f'Did you mean "{match}"?'
    more = ", …" if len(names) > 30 else "."
    choices = f"Choose from: {', '.join(names[:30])}{more}" if names else ""
    return f"{choices} {otherwise}".strip()
