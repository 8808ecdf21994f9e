"""Finds workflows by name: in cells, then in the user's folder, then among those we ship."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from agentic_nb.errors import Invalid, suggest
from agentic_nb.guard.fence import Fence
from agentic_nb.runtime.snapshot import Snapshot, part_name
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec import limits
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.document import Source
from agentic_nb.spec.loader import load_definition
from agentic_nb.spec.table_files import read_text
from agentic_nb.tools.registry import check_tool

_SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parent.parent
# A wheel carries these inside the package. A checkout has them at its top.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

_defined: dict[str, Source] = {}


def define(name: str, source: Source) -> None:
    _defined.pop(name, None)  # So that the newest is last.
    _defined[name] = source


@contextlib.contextmanager
def apart_from_this_kernel() -> Iterator[None]:
    """For checking another notebook, whose cells define workflows of their own."""
    ours = dict(_defined)
    _defined.clear()
    try:
        yield
    finally:
        _defined.clear()
        _defined.update(ours)


def available(beside: Path | None = None) -> dict[str, Source | Path]:
    found: dict[str, Source | Path] = dict(_defined)
    for folder in filter(None, (beside, Path("workflows"), SHIPPED / "workflows")):
        for path in sorted(folder.glob("*.y*ml")):
            if path.suffix in _SUFFIXES:
                found.setdefault(path.stem, path)
    return found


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
        found = beside / path if beside and (beside / path).exists() else path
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


class Library:
    """The catalogue for one load. A child that several steps use is loaded once."""

    def __init__(self, root: Source, earlier: Snapshot | None = None) -> None:
        """A child that can no longer be found is taken from `earlier`."""
        self.snapshot = Snapshot(root)
        self._earlier = earlier.parts if earlier and not earlier.loss else {}
        self._loaded: dict[object, Definition] = {}
        self._loading: dict[object, str] = {}

    def load_root(self) -> Definition:
        return self._load(self.snapshot.root)

    def _load(self, source: Source, name: str = "") -> Definition:
        key = source.path or id(source)
        if key in self._loading:
            chain = " → ".join(filter(None, [*self._loading.values(), name]))
            raise Invalid(
                f"runs a workflow that runs itself: {chain}.", "Use `loop_until` to repeat."
            )
        if len(self._loading) > limits.CHILD_DEPTH:
            message = f"nests workflows more than {limits.CHILD_DEPTH} deep."
            raise Invalid(message, "Move some steps up into their parent.")
        if key not in self._loaded:
            self._loading[key] = name
            try:
                self._loaded[key] = load_definition(source, self)
            finally:
                del self._loading[key]
        return self._loaded[key]

    def workflow(self, name: str, caller: Source) -> Definition:
        part = part_name("workflow", name, caller)
        try:
            found = find(name, caller.namespace, caller.path and caller.path.parent)
        except Invalid:
            if part not in self._earlier:
                raise
            found = self._earlier[part]
        self.snapshot.parts[part] = found
        return self._load(found, name)

    def check_tool(self, name: str, caller: Source) -> None:
        check_tool(name, caller.namespace)

    def prompt_text(self, path: str, caller: Source) -> str:
        """A prompt goes to a provider, so a workflow can't name just any file as one."""
        values, beside = load_settings().values, caller.path and caller.path.parent
        fences = [Fence(values)]
        if beside and not values.file_base_dir:
            fences.append(Fence(values, beside))
        roots = [root for root in (beside, Path.cwd().resolve(), fences[0].base) if root]
        places = [
            (folder / path).resolve() for root in roots for folder in (root, root / "prompts")
        ]
        found = next(filter(Path.is_file, places), places[0])
        if not any(
            fence.allows(found) and "/." not in f"/{fence.shown(found)}" for fence in fences
        ):
            allowed = (
                "AGENTIC_FILE_BASE_DIR"
                if values.file_base_dir
                else "the workflow's folder or the working folder"
            )
            raise Invalid(
                f"may not read {path} as a prompt.", f"Keep prompts in visible files, in {allowed}."
            )
        text = _read_within_limit(found)
        self.snapshot.parts[part_name("prompt file", path, caller)] = Source(text, {})
        return text


class StoredLibrary(Library):
    """For looking at a stored run. It takes every name on trust, and reads no file."""

    def __init__(self, stored: Snapshot) -> None:
        super().__init__(replace(stored.root, namespace=AnyName()))
        self._earlier = {n: replace(s, namespace=AnyName()) for n, s in stored.parts.items()}

    def workflow(self, name: str, caller: Source) -> Definition:
        return self._load(self._earlier[part_name("workflow", name, caller)], name)

    def prompt_text(self, path: str, caller: Source) -> str:
        return str(self._earlier[part_name("prompt file", path, caller)].content)


class AnyName(dict[str, Any]):
    def __contains__(self, name: object) -> bool:
        return True
