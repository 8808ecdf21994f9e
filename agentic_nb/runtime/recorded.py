"""Runs read from the records in a file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.events.values import Decision, Gate
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime import history
from agentic_nb.runtime.run import Run
from agentic_nb.store.record import Found, damaged
from agentic_nb.store.record_files import records_in
from agentic_nb.store.values import Values
from agentic_nb.views.terminal import run_line


def read_runs(path: str | os.PathLike[str]) -> list[Run]:
    """The runs that a notebook or a JSON export has a record of, in order. Nothing is executed."""
    return [RecordedRun(found) for found in records_in(Path(path).expanduser())]


class RecordedRun(Run):
    def __init__(self, found: Found) -> None:
        events, shelf = found.open()
        values = Values(shelf, found.record.id, redact := Redactor(), 0)
        try:
            subject = history.subject_of(events, values, redact)
            run_line(subject)
        except Exception as error:  # Events that are each valid can still make no sense together.
            raise damaged(found.place, f"its events make no run ({error!s:.200})") from None
        subject.state.packages = found.record.packages
        subject.state.has_data = found.record.has_data
        super().__init__(subject, None, values, lambda: events)

    def _deliver(self, gate: Gate, decision: Decision, edits: Mapping[str, Any]) -> bool:
        remedy = f"Answer it where it ran, with `agentic-nb approve {self.id} {gate.path}`."
        raise Invalid("This run was read from a file.", remedy)
