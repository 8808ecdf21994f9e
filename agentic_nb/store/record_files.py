"""Finds the records in a notebook or in a JSON export, without running any of it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.spec.table_files import read_text
from agentic_nb.store.record import MOST_MB, Found, too_large
from agentic_nb.version import RECORD_TYPE, SCORES_MARK


def records_in(path: Path) -> list[Found]:
    """In the order of the cells. A run that is displayed twice counts once."""
    try:
        if path.is_file() and path.stat().st_size > 2 * MOST_MB * 2**20:
            raise too_large(str(path))
        found = [Found.of(data, path, place) for place, data in _places(path)]
    except Invalid as fault:
        raise WorkflowError(Problem(fault.message, fault.remedy)) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        reason = f" ({error})" if isinstance(error, json.JSONDecodeError) else ""
        message = f"it is neither a notebook nor a run's JSON export{reason}."
        remedy = "Check the path, and that Jupyter opens it."
        raise WorkflowError(Problem(message, remedy, str(path))) from None
    distinct: dict[str, Found] = {}
    for each in found:
        distinct.setdefault(each.record.checksum, each)
    return list(distinct.values())


def some_records_in(path: Path) -> list[Found]:
    if not (found := records_in(path)):
        remedy = "Give a notebook that was saved with its outputs, after a workflow ran in it."
        raise WorkflowError(Problem("it holds no record of a run.", remedy, str(path)))
    return found


def scores_in(path: Path) -> list[str]:
    """The HTML that a notebook shows of its evaluations."""
    start = SCORES_MARK.partition("{")[0]
    shown = (data.get("text/html") for _, data in _outputs(json.loads(read_text(path))))
    pages = ("".join(map(str, html)) if isinstance(html, list) else str(html) for html in shown)
    return [html for html in pages if html.startswith(start)]


def _places(path: Path) -> Iterator[tuple[str, Any]]:
    document = json.loads(read_text(path))
    if "cells" not in document:
        yield str(path), document["record"]
    for number, data in _outputs(document):
        if RECORD_TYPE in data:
            yield f"{path}, cell {number}", data[RECORD_TYPE]


def _outputs(document: Any) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, cell in enumerate(document.get("cells", ()), start=1):
        for output in cell.get("outputs", ()):
            yield number, dict(output.get("data", ()))
