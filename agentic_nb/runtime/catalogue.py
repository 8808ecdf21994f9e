"""Answers the loader about the names in a workflow, and keeps a snapshot of what it found."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from agentic_nb.errors import Invalid, WorkflowError
from agentic_nb.runtime.library import find, read_prompt
from agentic_nb.runtime.observing import is_registered
from agentic_nb.runtime.snapshot import Snapshot, part_name
from agentic_nb.spec import limits
from agentic_nb.spec.definition import Agent, Definition, FunctionAgent, Persona
from agentic_nb.spec.document import Source
from agentic_nb.spec.loader import load_definition
from agentic_nb.tools.registry import check_tool

_REMEMBERED_CHARACTERS = 100_000
_AGENT_KINDS = ("persona", "function agent", "workflow agent")


class Library:
    """The catalogue for one load. A child that several steps use is loaded once."""

    def __init__(self, root: Source, earlier: Snapshot | None = None) -> None:
        """A child that can no longer be found is taken from `earlier`."""
        self.snapshot = Snapshot(root)
        self._earlier = earlier.parts if earlier and not earlier.loss else {}
        self._loaded: dict[object, Definition | WorkflowError] = {}
        self._loading: dict[object, str] = {}
        self._agents: dict[tuple[str, int], Agent] = {}  # By name and caller.

    def load_root(self) -> Definition:
        return self._load(self.snapshot.root)

    def _load(self, source: Source, name: str = "") -> Definition:
        # A variant of a file's workflow has that file's path, and its own content.
        is_file = source.path and isinstance(source.content, str)
        key = (source.path, source.content) if is_file else id(source)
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
            except WorkflowError as error:  # Or each step that uses it would load it again.
                self._loaded[key] = error
            finally:
                del self._loading[key]
        if isinstance(found := self._loaded[key], WorkflowError):
            raise found
        return found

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

    def agent(self, name: str, caller: Source, callers_name: str) -> Agent:
        from agentic_nb.runtime.agents import locate

        if (key := (name, id(caller))) in self._agents:
            return self._agents[key]
        parts = {kind: part_name(kind, name, caller) for kind in _AGENT_KINDS}
        try:
            kind, found = locate(name, caller, callers_name)
        except Invalid:
            if not (kind := next((k for k in parts if parts[k] in self._earlier), "")):
                raise
            found = self._earlier[parts[kind]]
        if kind:
            self.snapshot.parts[parts[kind]] = found
        self._agents[key] = self._as_agent(kind, found, name)
        return self._agents[key]

    def _as_agent(self, kind: str, found: Source, name: str) -> Agent:
        if kind == "workflow agent":
            return self._load(found, name)
        return (FunctionAgent if kind == "function agent" else Persona)(str(found.content))

    def check_tool(self, name: str, caller: Source) -> None:
        check_tool(name, caller.namespace)

    def has_observer(self, name: str, caller: Source) -> bool:
        return is_registered(name, caller.namespace)

    def prompt_text(self, path: str, caller: Source) -> str:
        text = read_prompt(path, caller)
        self.snapshot.parts[part_name("prompt file", path, caller)] = Source(text, {})
        return text


def stored_definition(stored: Snapshot) -> Definition:
    """A server reads many runs of a few workflows."""
    is_small = len(stored.text) < _REMEMBERED_CHARACTERS
    return _remembered(stored.text) if is_small else _StoredLibrary(stored).load_root()


@lru_cache(maxsize=32)
def _remembered(text: str) -> Definition:
    return _StoredLibrary(Snapshot.read(text, None, {})).load_root()


class _StoredLibrary(Library):
    """For looking at a stored run. It takes every name on trust, and reads no file."""

    def __init__(self, stored: Snapshot) -> None:
        super().__init__(replace(stored.root, namespace=AnyName()))
        self._earlier = {n: replace(s, namespace=AnyName()) for n, s in stored.parts.items()}

    def workflow(self, name: str, caller: Source) -> Definition:
        return self._load(self._earlier[part_name("workflow", name, caller)], name)

    def agent(self, name: str, caller: Source, callers_name: str) -> Agent:
        for kind in _AGENT_KINDS:
            if found := self._earlier.get(part_name(kind, name, caller)):
                return self._as_agent(kind, found, name)
        return Persona("")

    def prompt_text(self, path: str, caller: Source) -> str:
        return str(self._earlier[part_name("prompt file", path, caller)].content)


class AnyName(dict[str, Any]):
    def __contains__(self, name: object) -> bool:
        return True
