"""A run as plain lines, for terminals and logs."""

from collections.abc import Collection
from itertools import islice

from agentic_nb.events.values import Gate
from agentic_nb.printing import printable
from agentic_nb.views import captions
from agentic_nb.views.notices import notices
from agentic_nb.views.subject import Subject

_MOST_ACTIVE = 3


def step_line(subject: Subject, path: str) -> str:
    step = subject.state.by_path[path]
    parts = (path, captions.step_note(step), captions.duration(step.seconds))
    line = f"{captions.SYMBOLS[step.status]} {'  '.join(filter(None, parts))}"
    return printable(subject.text(line))


def active_line(subject: Subject, paths: Collection[str]) -> str:
    lines = (
        f"{step_line(subject, path)}  {captions.pace(subject.step(path))}".rstrip()
        for path in islice(paths, _MOST_ACTIVE)
    )
    more = [f"and {len(paths) - _MOST_ACTIVE:,} more"] if len(paths) > _MOST_ACTIVE else []
    return " | ".join([*lines, *more])


def run_line(subject: Subject) -> str:
    state = subject.state
    summary = captions.run_summary(subject)
    lines = [f"{subject.definition.name}: {state.status} · {summary}", *notices(subject)]
    return printable(subject.text("\n".join(lines)))


def gate_text(subject: Subject, gate: Gate) -> str:
    fields = (f"--- {name}\n{subject.text(value)}" for name, value in gate.content.items())
    again = " (asked again, because the content changed)" if gate.replaces else ""
    earlier = (
        f"--- corrected earlier: {column} in row {row} of {table} is {subject.text(value)}"
        for table, row, column, value in gate.earlier
    )
    question = f"{gate.path}: {subject.text(gate.question)}{again}"
    return printable("\n".join([question, *fields, *earlier]))
