"""The files, folders and environment variables that a step's inputs and its function name."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from glob import iglob
from itertools import chain, islice
from pathlib import Path
from typing import Any

from agentic_nb.spec import frames
from agentic_nb.store import code
from agentic_nb.store.digests import digest

_LONGEST_PATH = 1000
_MOST_FILES = 20_000  # In one folder.
_DEEPEST = 6
_PROBED = 50  # A list or a table that names nothing in so many entries is taken to name nothing.


def named_files(function: Any, inputs: Mapping[str, Any], base_folder: str) -> Iterator[Path]:
    """Those that exist."""
    for found in _Search(base_folder).named_by(function, inputs).values():
        yield from found if isinstance(found, list) else ()


def stamps(function: Any, inputs: Mapping[str, Any], base_folder: str) -> dict[str, str]:
    """By name, something that changes whenever the content does."""
    return {
        name: digest(found if isinstance(found, str) else list(map(_stamp, found)))
        for name, found in _Search(base_folder).named_by(function, inputs).items()
    }


class _Search:
    def __init__(self, base_folder: str) -> None:
        self._folders = dict.fromkeys((".", base_folder))
        self._found: dict[str, list[Path] | str] = {}
        self._seen: dict[int, Any] = {}

    def named_by(self, function: Any, inputs: Mapping[str, Any]) -> dict[str, list[Path] | str]:
        for value in (*inputs.values(), *code.texts_reached(function)):
            self._visit(value, 0)
        return self._found

    def _visit(self, value: Any, depth: int) -> bool:
        """Whether it names anything."""
        if isinstance(value, str | os.PathLike):
            return self._look_up(str(value))
        if depth > _DEEPEST or id(value) in self._seen:
            return False
        self._seen[id(value)] = value
        parts, names_any = iter(_parts(value)), False
        for part in islice(parts, _PROBED):
            names_any |= self._visit(part, depth + 1)
        for part in parts if names_any else ():
            self._visit(part, depth + 1)
        return names_any

    def _look_up(self, name: str) -> bool:
        if len(name) >= _LONGEST_PATH or not any(map(str.isalnum, name)):
            return False
        if name.isidentifier() and name in os.environ:
            self._found[f"${name}"] = os.environ[name]
        with contextlib.suppress(OSError, ValueError, RuntimeError):
            if paths := [path for folder in self._folders for path in _matches(folder, name)]:
                self._found[name] = paths
        return name in self._found


def _parts(value: Any) -> Iterable[Any]:
    if frames.is_frame(value):  # By column, since rows can't have two of one name.
        if hasattr(value, "get_columns"):
            return list(value.get_columns())
        return [value.index.to_series(), *(column for _, column in value.items())]
    if frames.has_rows(value):
        return frames.entries(value) if getattr(value, "ndim", 1) == 1 else ()
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        return value
    return list(getattr(value, "__dict__", {}).values()) if code.is_own(type(value)) else ()


def _matches(folder: str, name: str) -> list[Path]:
    path = Path(folder, Path(name).expanduser())
    if "*" in name and not path.exists():
        return sorted(map(Path, islice(iglob(str(path), recursive=True), _MOST_FILES)))  # noqa: PTH207
    return [each for each in (path, Path(f"{path}-wal")) if each.exists()]  # As SQLite has it.


def _stamp(path: Path) -> Any:
    within = iglob("**", root_dir=path, recursive=True) if path.is_dir() else ()  # noqa: PTH207
    names = sorted(islice(within, _MOST_FILES))
    with contextlib.suppress(OSError):
        if len(names) < _MOST_FILES:
            files = chain([path], (path / name for name in names))
            return [(str(f), (about := f.stat()).st_size, about.st_mtime_ns) for f in files]
    return os.urandom(8).hex()  # When in doubt, the step runs.
