"""Finds the runs that a command's argument names: in the store, or in a file."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.runtime.history import get_run
from agentic_nb.runtime.recorded import RecordedRun
from agentic_nb.runtime.run import Run
from agentic_nb.store.record import Found
from agentic_nb.store.record_files import some_records_in

Named = Run | str | os.PathLike[str]

_SUFFIXES = (".ipynb", ".json")


def runs_named(named: Named) -> list[Run]:
    return [opened(each) for each in found_by(named)]


def run_named(named: Named) -> Run:
    """Of several in a notebook, the last."""
    return opened(found_by(named)[-1])


def opened(found: Run | Found) -> Run:
    return found if isinstance(found, Run) else RecordedRun(found)


def found_by(named: Named) -> Sequence[Run | Found]:
    """`FILE#WORD` is those in the file of that workflow, or whose id starts so."""
    if isinstance(named, Run):
        return [named]
    text = os.fspath(named)
    file, _, word = (text, "", "") if text.lower().endswith(_SUFFIXES) else text.rpartition("#")
    if not file.lower().endswith(_SUFFIXES):
        return [get_run(text)]
    found = some_records_in(Path(file).expanduser())
    chosen = [f for f in found if f.record.name == word] or [
        f for f in found if f.record.id.startswith(word)
    ]
    if not chosen:
        known = dict.fromkeys(part for f in found for part in (f.record.name, f.record.id))
        raise WorkflowError(Problem(f'it has no run "{word}".', suggest(word, known), file))
    return chosen
