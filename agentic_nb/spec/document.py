"""A workflow's data with the position of every value, and the problems found in it so far."""

import re
import textwrap
from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.spec import limits

Where = tuple[Any, ...]  # Keys and list positions, from the top of the document.


@dataclass(frozen=True, slots=True)
class Source:
    """A workflow as it was given, and where its names are to be looked up."""

    content: str | Mapping[str, Any]
    namespace: Mapping[str, Any]
    path: Path | None = None


class Span(NamedTuple):
    """Offsets into the text of one entry of a mapping or a list."""

    key: int
    start: int
    end: int


@dataclass
class Document:
    label: str
    text: str = ""
    data: Any = None
    spans: dict[int, dict[Any, Span]] = field(default_factory=dict)  # By id of the container.

    def problem(self, where: Where, fault: Invalid, subject: str, at_key: bool = False) -> Problem:
        message = f"{subject} {fault.message}"
        if not self.text:
            path = ".".join(map(str, where))
            return Problem(
                message, fault.remedy, f"{self.label}, at {path}" if path else self.label
            )
        span = self.span_of(where)
        near = self.text.find(fault.near, span.start, span.end) if fault.near else -1
        offset = near if near >= 0 else span.key if at_key else span.start
        return self.problem_at(offset, message, fault.remedy)

    def problem_at(self, offset: int, message: str, remedy: str) -> Problem:
        line = self.line_at(offset)
        start = self._line_starts[line - 1]
        end = self.text.find("\n", start)
        excerpt = self.text[start : end if end >= 0 else None]
        return Problem(message, remedy, self.label, line, offset - start + 1, excerpt)

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    def line_of(self, where: Where) -> int | None:
        return self.line_at(self.span_of(where).start) if self.text else None

    def text_of(self, where: Where) -> str:
        """The YAML of a value, as it was written."""
        span = self.span_of(where)
        indent = span.start - self._line_starts[self.line_at(span.start) - 1]
        return textwrap.dedent(" " * indent + self.text[span.start : span.end]).rstrip()

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def span_of(self, where: Where) -> Span:
        """The span of the deepest part of `where` that exists."""
        start = len(self.text) - len(self.text.lstrip())
        span, value = Span(start, start, start), self.data
        for key in where:
            entries = self.spans.get(id(value), {})
            if key not in entries:
                break
            span, value = entries[key], value[key]
        return span


class Report:
    """Gathers problems, so that a file's errors are all raised at once."""

    def __init__(self) -> None:
        self._problems: dict[Problem, None] = {}

    def add(self, *problems: Problem) -> None:
        self._problems.update(dict.fromkeys(problems))
        if len(self._problems) >= limits.REPORTED_PROBLEMS:
            self.raise_if_any()

    def error(self) -> WorkflowError:
        in_order = sorted(self._problems, key=lambda p: (p.source, p.line or 0, p.column or 0))
        return WorkflowError(*in_order)

    def raise_if_any(self) -> None:
        if self._problems:
            raise self.error() from None


@dataclass(frozen=True, slots=True)
class Place:
    """A spot in a document, and what to call its owner in a message, such as `step "tally"`."""

    document: Document
    report: Report
    subject: str = "the workflow"
    where: Where = ()

    def at(self, *keys: Any, subject: str | None = None) -> "Place":
        return Place(self.document, self.report, subject or self.subject, self.where + keys)

    def fault(self, fault: Invalid, at_key: bool = False) -> None:
        self.report.add(self.document.problem(self.where, fault, self.subject, at_key))

    def error(self, message: str, remedy: str, at_key: bool = False) -> None:
        self.fault(Invalid(message, remedy), at_key)
