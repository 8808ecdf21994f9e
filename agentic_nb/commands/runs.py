"""`runs`, `show`, `approve`, `reject` and `prune`."""

import argparse
import contextlib
import dataclasses
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from agentic_nb.commands.headless.files import is_notebook
from agentic_nb.commands.headless.job import runs_of
from agentic_nb.commands.listing import Listing
from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.events.kinds import without_items
from agentic_nb.events.status import Status
from agentic_nb.printing import printable
from agentic_nb.runtime.history import events_of, find_run, get_run, last_description
from agentic_nb.runtime.run import Run
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec import frames
from agentic_nb.spec.text import dollars, shorten
from agentic_nb.store.base import Query, Summary
from agentic_nb.store.opening import open_store, store_to_read
from agentic_nb.views import terminal

Age = str | timedelta

_LONGEST_OUTPUT = 2000
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_BYTES = {"kb": 2**10, "mb": 2**20, "gb": 2**30}


class RunEntry(Summary):
    @property
    def cells(self) -> tuple[str, ...]:
        cost = "cost unknown" if self.cost is None else dollars(self.cost)
        return (
            self.id,
            self.workflow,
            f"{self.status}{f', a sample of {self.sample}' if self.sample else ''}",
            time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(self.started)),
            f"{self.calls:,} calls, {cost}" if self.calls else "",
        )


class Runs(Listing[RunEntry]):
    def to_frame(self) -> Any:
        names = [field.name for field in dataclasses.fields(Summary)]
        columns = {name: [getattr(run, name) for run in self] for name in names}
        columns["status"] = list(map(str, columns["status"]))
        for name in ("started", "ended"):
            columns[name] = [at and datetime.fromtimestamp(at, UTC) for at in columns[name]]
        return frames.new_frame(columns)

    def __repr__(self) -> str:
        return super().__repr__() or "No runs."


def runs(
    workflow: str | None = None,
    status: str | None = None,
    since: Age | None = None,
    limit: int = 20,
    offset: int = 0,
) -> Runs:
    """The stored runs, newest first. `since` is how far to look back, such as "7d"."""
    if status is not None and status not in tuple(Status):
        raise WorkflowError(Problem(f'There is no status "{status}".', suggest(status, Status)))
    if limit < 1 or offset < 0:
        raise WorkflowError(Problem("The limit must be 1 or more, and the offset 0 or more."))
    query = Query(workflow, Status(status) if status else None, ago(since), None, limit, offset)
    found = store_to_read(load_settings().values).runs(query)
    return Runs(RunEntry(*dataclasses.astuple(summary)) for summary in found)


def runs_asked_for(arguments: argparse.Namespace) -> Runs:
    filters = arguments.workflow, arguments.status, arguments.since
    return runs(*filters, arguments.limit, arguments.offset)


def run_text(run: Run) -> str:
    subject = run.subject
    outputs = (f"{name}: {subject.preview(v, _LONGEST_OUTPUT)}" for name, v in run.outputs.items())
    gates = (
        f"\nWaiting, content sha256:{gate.content_hash[:16]}\n{terminal.gate_text(subject, gate)}"
        for gate in run.waiting.values()
    )
    lines = [terminal.run_line(subject), *(terminal.step_line(subject, name) for name in run.steps)]
    ending = [shorten(run.error, 10 * _LONGEST_OUTPUT)] if run.error else outputs
    return printable("\n".join([*lines, *ending, *gates]))


def decide(arguments: argparse.Namespace) -> str:
    """Answers one gate, or all the items of one. Gives what was decided on."""
    is_file = is_notebook(arguments.run)
    run = get_run(runs_of(Path(arguments.run))[-1][1] if is_file else arguments.run)
    step = arguments.step
    paths = [path for path in run.waiting if step in (path, without_items(path))] or [step]
    gates = [run.waiting[path] for path in paths if path in run.waiting]
    expected = (arguments.content or "").removeprefix("sha256:")
    if not all(gate.content_hash.startswith(expected) for gate in gates):
        message = f'"{step}" now shows other content than {expected}.'
        raise WorkflowError(Problem(message, f"Look at it again with `show {run.id}`."))
    for path in paths:
        (run.approve if arguments.command == "approve" else run.reject)(path, arguments.comment)
    verdict = "Approved" if arguments.command == "approve" else "Rejected"
    then = (
        "The run goes on."
        if run.state.is_active
        else f"To go on: resume {arguments.run if is_file else run.id}"
    )
    shown = "\n".join(terminal.gate_text(run.subject, gate) for gate in gates)
    return f"{shorten(shown, _LONGEST_OUTPUT)}\n{verdict}. {then}"


def notebook_of(name: str) -> str | None:
    """The notebook that our runner saved with this run in it, unless that has been replaced."""
    store = open_store(load_settings().values)
    summary = find_run(store, name)
    notebook = last_description(events_of(store, summary)).notebook
    with contextlib.suppress(WorkflowError):
        if notebook and any(run == summary.id for _, run in runs_of(Path(notebook))):
            return notebook
    return None


def prune(older_than: Age | None = None, max_size: str | None = None) -> int:
    """Deletes the oldest runs, as in `older_than="30d"` or `max_size="500MB"`. Gives how many."""
    if older_than is None and max_size is None:
        remedy = "Give --older-than, as in 30d, or --max-size, as in 500MB."
        raise WorkflowError(Problem("prune needs a limit.", remedy))
    most_bytes = None if max_size is None else int(_amount(max_size, _BYTES, "500MB or 2GB"))
    return open_store(load_settings().values).prune(ago(older_than), most_bytes)


def prune_as_asked(arguments: argparse.Namespace) -> str:
    count = prune(arguments.older_than, arguments.max_size)
    return f"Deleted {count:,} run{'s' * (count != 1)}."


def ago(age: Age | None) -> float | None:
    if isinstance(age, timedelta):
        return time.time() - age.total_seconds()
    return None if age is None else time.time() - _amount(age, _SECONDS, "12h or 30d")


def _amount(text: str, units: dict[str, int], examples: str) -> float:
    """A bare number is refused: 30 seconds taken for 30 days would delete nearly everything."""
    if not (match := re.fullmatch(rf"(\d+(?:\.\d+)?) ?({'|'.join(units)})", str(text).lower())):
        raise WorkflowError(Problem(f"{text} is no number with a unit.", f"Write {examples}."))
    return float(match[1]) * units[match[2]]
