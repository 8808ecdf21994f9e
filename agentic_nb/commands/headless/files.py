"""Reads and writes notebook files."""

import os
from pathlib import Path
from typing import Any

from agentic_nb.errors import Problem, WorkflowError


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


def make_writable(path: Path) -> None:
    """Before anything is paid for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise _unwritable(path, "it is a folder" if path.is_dir() else "permission denied")


def refuse_overwriting(recording: str | Path | None, output: Path) -> None:
    recording = recording or os.environ.get("AGENTIC_REPLAY")
    if recording and output.resolve() == Path(recording).expanduser().resolve():
        message = f"{output} holds the recording, which a failed replay would destroy."
        raise WorkflowError(Problem(message, "Give -o another name, and move that afterwards."))


def write_whole(path: Path, text: str) -> None:
    """A reader, or a crash, finds the old file or the new one."""
    make_writable(path)
    target = path.resolve()
    is_file = target.is_file() or not target.exists()  # Otherwise a pipe or a device.
    partial = target.with_name(f".{os.urandom(6).hex()}.partial") if is_file else path
    try:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")
        if is_file:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            partial.replace(target)
    except OSError as error:
        if is_file:
            partial.unlink(missing_ok=True)
        raise _unwritable(path, error.strerror) from None


def _unwritable(path: Path, reason: str | None) -> WorkflowError:
    return WorkflowError(Problem(f"Can't write {path}: {reason}.", "Name another file."))
