"""Finds workflows by name: in cells, then in the user's folder, then among those we ship."""

import contextlib
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from agentic_nb import host
from agentic_nb.errors import Invalid, suggest
from agentic_nb.guard.fence import Fence
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec import limits
from agentic_nb.spec.document import Source
from agentic_nb.spec.table_files import read_text

_SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parent.parent
# A wheel carries these inside the package. A checkout has them at its top.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

_defined: dict[str, Source] = {}
_in_other_notebook: ContextVar[dict[str, Source]] = ContextVar("in_other_notebook")


def define(name: str, source: Source) -> None:
    defined = _in_other_notebook.get(_defined)
    defined.pop(name, None)  # So that the newest is last.
    defined[name] = source


@contextlib.contextmanager
def apart_from_this_kernel() -> Iterator[None]:
    """For checking another notebook, whose cells define workflows of their own."""
    earlier = _in_other_notebook.set({})
    try:
        yield
    finally:
        _in_other_notebook.reset(earlier)


def own_folder() -> Path:
    return host.working_folder() / "workflows"


def available(beside: Path | None = None) -> dict[str, Source | Path]:
    found: dict[str, Source | Path] = dict(_in_other_notebook.get(_defined))
    for folder in filter(None, (beside, own_folder(), SHIPPED / "workflows")):
        for path in sorted(folder.glob("*.y*ml")):
            if path.suffix in _SUFFIXES:
                found.setdefault(path.stem, path)
    return found


def origin_of(found: Source | Path) -> str:
    if isinstance(found, Source):
        return "this notebook"
    if found.parent == SHIPPED / "workflows":
        return "shipped"
    return f"workflows/{found.name}" if found.parent == own_folder() else str(found)


def find(target: str | Path, namespace: Mapping[str, Any], beside: Path | None = None) -> Source:
    """`target` is a name or a path. `beside` is the folder of the workflow that asks for it."""
    path = Path(target).expanduser()
    known = available(beside)
    if path.suffix.lower() == ".ipynb":
        raise Invalid(
            f"can't read the notebook {path} as a workflow.", "Give a name or a YAML file."
        )
    if isinstance(target, str) and target in known:
        found = known[target]
    elif isinstance(target, Path) or path.suffix.lower() in _SUFFIXES or len(path.parts) > 1:
        found = (
            beside / path if beside and (beside / path).exists() else host.working_folder() / path
        )
    else:
        remedy = suggest(target, known, "Or give the path of a .yaml file.")
        raise Invalid(f'can\'t find a workflow named "{target}".', remedy)
    if isinstance(found, Source):
        return found
    return Source(_read_within_limit(found), namespace, found.resolve())


def _read_within_limit(path: Path) -> str:
    if path.is_file() and path.stat().st_size > 4 * limits.FILE_CHARACTERS:
        raise Invalid(f"can't read {path}: it is too large.", "Pass large data as an input.")
    return read_text(path)


def prompt_folders(caller: Source) -> list[Path]:
    roots = (
        caller.path and caller.path.parent,
        host.working_folder(),
        Fence(load_settings().values).base,
    )
    return list(dict.fromkeys(root.resolve() for root in roots if root))


def read_prompt(path: str | Path, caller: Source) -> str:
    """A prompt goes to a provider, so a workflow can't name just any file as one."""
    values, beside = load_settings().values, caller.path and caller.path.parent
    fences = [Fence(values)]
    if beside and not values.file_base_dir:
        fences.append(Fence(values, beside))
    folders = (folder for root in prompt_folders(caller) for folder in (root, root / "prompts"))
    places = [(folder / path).resolve() for folder in folders]
    found = next(filter(Path.is_file, places), places[0])
    if not any(fence.allows(found) and "/." not in f"/{fence.shown(found)}" for fence in fences):
        allowed = (
            "AGENTIC_FILE_BASE_DIR"
            if values.file_base_dir
            else "the workflow's folder or the working folder"
        )
        remedy = f"Keep prompts in visible files, in {allowed}."
        raise Invalid(f"may not read {path} as a prompt.", remedy)
    return _read_within_limit(found)
