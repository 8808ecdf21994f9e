"""Files inside the base folder."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import PositiveInt

from agentic_nb.errors import Forbidden, StepFailure
from agentic_nb.guard.redaction import MARK
from agentic_nb.spec.text import LEFT_OUT
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace

FILE_BYTES = 10 * 2**20
_MOST_ENTRIES = 10_000

AnyPath = str | Path


@contextlib.contextmanager
def plain_errors(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StepFailure(f"{path}: {error.strerror or error}.") from None
    except UnicodeError:
        raise StepFailure(f"{path} is not UTF-8 text.") from None


def read_text(real: Path, shown: AnyPath) -> str:
    with plain_errors(shown):
        _require_file(real, shown)
        if real.stat().st_size > FILE_BYTES:
            raise StepFailure(f"{shown} is over {FILE_BYTES // 2**20} MB, too large for a tool.")
        return real.read_bytes().decode("utf-8-sig")


@builtin("read")
def file_read(
    workspace: Workspace, path: str, start_line: PositiveInt = 1, lines: PositiveInt | None = None
) -> str:
    """Reads a text file: all of it, or so many lines from `start_line` on."""
    real = workspace.fence.path(path)
    if start_line == 1 and lines is None:
        return read_text(real, path)
    with plain_errors(path):
        _require_file(real, path)
        with real.open(encoding="utf-8-sig") as file:
            start = file.read(FILE_BYTES)
            is_whole = not file.read(1)
    chosen = workspace.before_cutting(start).split("\n")[start_line - 1 :]
    if not is_whole and (lines is None or lines >= len(chosen)):
        raise StepFailure(f"Only the first {FILE_BYTES // 2**20} MB of {path} can be read.")
    return "\n".join(chosen[:lines])


@builtin("read")
def file_list(workspace: Workspace, path: str = ".") -> list[dict[str, Any]]:
    """Lists the files and folders directly in a folder, with each file's size in bytes."""
    fence = workspace.fence
    with plain_errors(path):
        entries = sorted(fence.path(path).iterdir())
        if len(entries) > _MOST_ENTRIES:
            raise StepFailure(f"{path} has over {_MOST_ENTRIES:,} entries. Use search_files.")
        return [
            {
                "path": fence.shown(entry),
                "type": "folder" if entry.is_dir() else "file",
                "size": entry.stat().st_size if entry.is_file() else None,
            }
            for entry in filter(fence.allows, entries)
        ]


@builtin("write")
def file_write(
    workspace: Workspace, path: str, content: str, append: bool = False
) -> dict[str, Any]:
    """Writes text to a file, replacing it unless `append` is true. Makes missing folders."""
    real, data = workspace.fence.path(path), content.encode(errors="replace")
    with plain_errors(path):
        if path.endswith("/"):
            raise StepFailure(f"{path} names a folder. Add the file's name.")
        if real.exists():
            _require_file(real, path)
            if not append and _loses_what_was_withheld(workspace, real, content):
                raise Forbidden(
                    f"{path} has parts that were withheld from the model, and this would replace "
                    "them with the marks that it saw. Write to another file."
                )
        real.parent.mkdir(parents=True, exist_ok=True)
        if append:
            with real.open("ab") as file:
                file.write(data)
        else:
            with _replacing(real) as draft:
                draft.write_bytes(data)
                if real.exists():
                    shutil.copymode(real, draft)
    return {"path": workspace.fence.shown(real), "bytes": len(data)}


@builtin("write")
def file_copy(
    workspace: Workspace, source: str, destination: str, overwrite: bool = False
) -> dict[str, str]:
    """Copies one file."""
    real = workspace.fence.path(source)
    with plain_errors(source):
        _require_file(real, source)
        target = _target(workspace, real, destination, overwrite)
        with _replacing(target) as draft:
            shutil.copy(real, draft)
    return {"path": workspace.fence.shown(target)}


@builtin("write")
def file_move(
    workspace: Workspace, source: str, destination: str, overwrite: bool = False
) -> dict[str, str]:
    """Moves or renames one file."""
    real = workspace.fence.path(source, follow_last_link=False)
    with plain_errors(source):
        _require_file(workspace.fence.path(source), source)
        target = _target(workspace, real, destination, overwrite)
        shutil.move(real, target)
    return {"path": workspace.fence.shown(target)}


@builtin("delete")
def file_delete(workspace: Workspace, path: str) -> dict[str, str]:
    """Deletes one file, one link or an empty folder."""
    real = workspace.fence.path(path, follow_last_link=False)
    if real == workspace.fence.base:
        raise StepFailure("The base folder can't be deleted.")
    with plain_errors(path):
        real.rmdir() if real.is_dir() and not real.is_symlink() else real.unlink()
    return {"path": workspace.fence.shown(real)}


@builtin("write")
def directory_create(workspace: Workspace, path: str) -> dict[str, str]:
    """Makes a folder, and any that are missing above it."""
    real = workspace.fence.path(path)
    with plain_errors(path):
        real.mkdir(parents=True, exist_ok=True)
    return {"path": workspace.fence.shown(real)}


def _loses_what_was_withheld(workspace: Workspace, real: Path, content: str) -> bool:
    marks = [mark for mark in (MARK, LEFT_OUT) if mark in content]
    if not marks or real.stat().st_size > FILE_BYTES:
        return bool(marks)
    old = real.read_text(encoding="utf-8", errors="replace")
    if LEFT_OUT in content and LEFT_OUT not in old:
        return True
    return content.count(MARK) > old.count(MARK) and workspace.sanitizer(old).text != old


def _require_file(real: Path, shown: AnyPath) -> None:
    """Opening a pipe would block for good, and a folder may hold what is off limits."""
    if not real.is_file():
        raise StepFailure(f"{shown} is not a file." if real.exists() else f"There is no {shown}.")


def _target(workspace: Workspace, source: Path, destination: str, overwrite: bool) -> Path:
    target = workspace.fence.path(destination)
    if target.is_dir() or destination.endswith("/"):
        target = workspace.fence.path(target / source.name)
    if target.exists():
        _require_file(target, destination)
        if target.samefile(source):
            raise StepFailure(f"{destination} is that same file.")
        if not overwrite:
            raise StepFailure(f"{destination} exists. To replace it, set `overwrite`.")
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


@contextlib.contextmanager
def _replacing(path: Path) -> Iterator[Path]:
    """A write that fails halfway leaves the old file whole."""
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError("The file is read-only")
    draft = path.with_name(f".{os.urandom(6).hex()}.draft")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
