"""`export`: a run, or a notebook's runs, as one file, for someone who has installed nothing."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from agentic_nb.commands.naming import Named, found_by, opened
from agentic_nb.commands.run_data import run_data
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime.recorded import RecordedRun
from agentic_nb.runtime.recording import record_of
from agentic_nb.runtime.run import Run
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import json_for_a_file, to_data
from agentic_nb.store.files import write_whole
from agentic_nb.store.record import Found
from agentic_nb.store.record_files import scores_in
from agentic_nb.version import SCORES_MARK

_FORMATS = {".html": "html", ".htm": "html", ".json": "json"}


def export(
    run: Named, output: str | os.PathLike[str] | None = None, format: str | None = None
) -> Path:
    """Writes a page with the interactive canvas, or JSON, as the file's suffix says."""
    by_suffix = _FORMATS.get(Path(output).suffix.lower()) if output else format or "html"
    is_notebook = str(output).lower().endswith(".ipynb")
    if is_notebook or (format or by_suffix) not in _FORMATS.values():
        remedy = "Name a .html or a .json file, or give --format html or json."
        raise WorkflowError(Problem(f"Can't export to {output or format}.", remedy))
    format, records = format or by_suffix, found_by(run)
    last = opened(records[-1])
    stem = re.sub(r"[^\w-]", "_", last.name)[:50]
    path = Path(output or f"{stem}-{last.id}.{format}").expanduser()
    write_whole(path, _json(last, path) if format == "json" else _html(records, last, path))
    return path


def _json(run: Run, path: Path) -> str:
    record = record_of(run, _keeps_data() and run.state.has_data)
    data = to_data(run_data(_as_allowed(run, path))) | {"record": record.model_dump(mode="json")}
    return json_for_a_file(data, indent=1) + "\n"


def _html(records: Sequence[Run | Found], last: Run, path: Path) -> str:
    """The last run of each workflow. Scores are in no record, so they come from the notebook."""
    from agentic_nb.views.report import report_html

    in_file = [each for each in records if isinstance(each, Found)]
    earlier = {each.record.name: each for each in in_file}
    earlier.pop(last.name, None)
    runs = [_as_allowed(each, path) for each in (*map(opened, earlier.values()), last)]
    pages = scores_in(in_file[0].path) if in_file and _keeps_data() else []
    scores = {
        r.id: page for r in runs for page in pages if page.startswith(SCORES_MARK.format(r.id))
    }
    return report_html([each.subject for each in runs], scores)


def _as_allowed(run: Run, path: Path) -> Run:
    return run if _keeps_data() else RecordedRun(Found(record_of(run, False), path, run.name))


def _keeps_data() -> bool:
    return load_settings().values.record == "full"
