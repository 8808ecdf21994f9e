"""Writes a file that the user asked for."""

import os
from pathlib import Path

from agentic_nb.errors import Problem, WorkflowError


def make_writable(path: Path) -> None:
    """Before anything is paid for."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise _unwritable(path, "it is a folder" if path.is_dir() else "permission denied")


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
