"""`export`: a run as one file, for someone who has installed nothing."""

import os
import re
from pathlib import Path

from agentic_nb.commands.naming import Named, run_named
from agentic_nb.commands.run_data import run_data
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime.recorded import RecordedRun
from agentic_nb.runtime.recording import record_of
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import json_for_a_file, to_data
from agentic_nb.store.files import write_whole
from agentic_nb.store.record import Found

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
    format, found = format or by_suffix, run_named(run)
    stem = re.sub(r"[^\w-]", "_", found.name)[:50]
    path = Path(output or f"{stem}-{found.id}.{format}").expanduser()
    with_data = load_settings().values.record == "full"
    if format == "json" or not with_data:
        record = record_of(found, with_data and found.state.has_data)
        found = found if with_data else RecordedRun(Found(record, path, found.name))
    if format == "json":
        data = to_data(run_data(found)) | {"record": record.model_dump(mode="json")}
        write_whole(path, json_for_a_file(data, indent=1) + "\n")
    else:
        from agentic_nb.views.report import report_html

        write_whole(path, report_html(found.subject))
    return path
