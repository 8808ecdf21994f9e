"""Finding files by name and by content."""

import math
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any

import regex
from pydantic import Field

from agentic_nb.errors import StepFailure
from agentic_nb.spec.text import shorten
from agentic_nb.tools.builtin.files import FILE_BYTES, read_text
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace

SEARCH_SECONDS = 30.0

Limit = Annotated[int, Field(ge=1, le=100_000)]


@builtin("read")
def search_files(
    workspace: Workspace, pattern: str, path: str = ".", limit: Limit = 1000
) -> dict[str, Any]:
    """Finds the files below a folder whose name or path fits a pattern such as *.py."""
    found = map(workspace.fence.shown, _files(workspace, path, pattern))
    return _first("paths", found, limit)


@builtin("read")
def grep(
    workspace: Workspace,
    pattern: Annotated[str, Field(max_length=1000)],
    path: str = ".",
    glob: str = "*",
    ignore_case: bool = False,
    limit: Limit = 200,
) -> dict[str, Any]:
    """Finds the lines that match a regular expression, in a file or in the files below a folder."""
    # The engine unrolls counted repeats as it compiles, before any timeout applies.
    if _unrolled_length(pattern) > 100_000:
        raise StepFailure("The pattern's {…} repeats are too large.")
    try:
        # Unlike `re`, it can be timed out, and lets other threads run.
        compiled = regex.compile(pattern, regex.MULTILINE | regex.IGNORECASE * ignore_case)
        too_large: list[str] = []
        matches = _matches(workspace, compiled, _texts(workspace, path, glob, too_large))
        return _first("matches", matches, limit) | {"too_large": too_large}
    except regex.error as error:
        raise StepFailure(f"The pattern is no regular expression: {error}.") from None
    except TimeoutError:
        raise StepFailure(f"The search took over {SEARCH_SECONDS:g} s. Narrow it.") from None


def _unrolled_length(pattern: str) -> int:
    """At worst: repeats multiply only where there is a group to nest them."""
    counts = [max(1, int(count)) for count in regex.findall(r"\{\s*(\d+)", pattern)]
    return math.prod(counts) if "(" in pattern else sum(counts)


def _texts(
    workspace: Workspace, path: str, glob: str, too_large: list[str]
) -> Iterator[tuple[Path, str]]:
    is_one_file = workspace.fence.path(path).is_file()
    for file in _files(workspace, path, glob):
        try:
            text = read_text(file, path)
        except StepFailure:
            if is_one_file:
                raise
            if file.is_file() and file.stat().st_size > FILE_BYTES:
                too_large.append(workspace.fence.shown(file))
        else:
            yield file, workspace.before_cutting(text.replace("\r\n", "\n"))


def _matches(
    workspace: Workspace, compiled: Any, texts: Iterator[tuple[Path, str]]
) -> Iterator[dict[str, Any]]:
    deadline = time.monotonic() + SEARCH_SECONDS
    for file, text in texts:
        position, number = 0, 1
        while position < len(text):
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            match = compiled.search(text, position, concurrent=True, timeout=left)
            if match is None or (match.start() == len(text) and text.endswith("\n")):
                break
            number += text.count("\n", position, match.start())
            start = text.rfind("\n", 0, match.start()) + 1
            end = text.find("\n", match.start()) % (len(text) + 1)
            line = shorten(workspace.hide_secrets(text[start:end]), 500)
            yield {"path": workspace.fence.shown(file), "line": number, "text": line}
            position, number = end + 1, number + 1


def _files(workspace: Workspace, path: str, pattern: str) -> Iterator[Path]:
    root = workspace.fence.path(path)
    if not root.exists():
        raise StepFailure(f"There is no {path}.")
    spellings = _without_braces(pattern.removeprefix("./"))
    patterns = {each for spelt in spellings for each in (spelt, spelt.replace("**/", ""))}
    for file in [root] if root.is_file() else workspace.fence.walk(root, pattern.split("/")):
        below = str(file)[len(str(root)) :].lstrip("/\\") if "/" in pattern else file.name
        if any(fnmatch(below, each) for each in patterns):
            yield file


def _without_braces(pattern: str) -> list[str]:
    """`*.{py,csv}` as `*.py` and `*.csv`."""
    parts = regex.split(r"\{([^{}]*,[^{}]*)\}", pattern, maxsplit=2)
    choices = (part.split(",") if n % 2 else [part] for n, part in enumerate(parts))
    return list(map("".join, product(*choices)))


def _first(name: str, found: Iterator[Any], limit: int) -> dict[str, Any]:
    entries = list(islice(found, limit + 1))
    return {name: entries[:limit], "truncated": len(entries) > limit}
