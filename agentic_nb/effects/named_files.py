"""The files and folders that a step's inputs and literals name."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agentic_nb.store import code
from agentic_nb.store.digests import digest

_LONGEST_PATH = 1000
_MOST_PATHS = 10_000


def named_files(
    function: Any, inputs: Mapping[str, Any], base_folder: str
) -> Iterator[tuple[str, Path]]:
    """Those that exist, each after the text that names it."""
    values = (*inputs.values(), *code.texts_reached(function))
    listed = (v[:_MOST_PATHS] if isinstance(v, list | tuple) else [v] for v in values)
    names = {str(v) for group in listed for v in group if isinstance(v, str | os.PathLike)}
    for name in sorted(names):
        if len(name) < _LONGEST_PATH and any(map(str.isalnum, name)):
            for folder in dict.fromkeys((".", base_folder)):
                with contextlib.suppress(OSError, ValueError, RuntimeError):
                    if (path := Path(folder, Path(name).expanduser())).exists():
                        yield name, path


def stamp(path: Path) -> str:
    """It stands for the content."""
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return digest([(f.name, (about := f.stat()).st_size, about.st_mtime_ns) for f in files])
    except OSError:
        return os.urandom(8).hex()  # When in doubt, the step runs.
