"""Reads and writes notebook files."""

import os
from pathlib import Path
from typing import Any

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.store.files import write_whole


def is_notebook(name: object) -> bool:
    return str(name).lower().endswith(".ipynb")


def read_notebook(path: Path) -> Any:
    import nbformat

    try:
        notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
        for cell in notebook.cells:
            cell.source, cell.cell_type = str(cell.source), str(cell.cell_type)
        return nbformat.v4.upgrade(notebook)
    except Exception as error:  # nbformat has no base class for what a bad file raises.
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        message = f"Can't read {path} as a notebook: {reason[:200]}."
        remedy = "Check the path, and that Jupyter opens it."
        raise WorkflowError(Problem(message, remedy)) from None


def write_notebook(notebook: Any, path: Path) -> None:
    from nbformat.v4 import writes

    write_whole(path, writes(notebook) + "\n")


def refuse_overwriting(recording: str | Path | None, output: Path) -> None:
    recording = recording or os.environ.get("AGENTIC_REPLAY")
    if recording and output.resolve() == Path(recording).expanduser().resolve():
        message = f"{output} holds the recording, which a failed replay would destroy."
        raise WorkflowError(Problem(message, "Give -o another name, and move that afterwards."))
