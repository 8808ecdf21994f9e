"""`load`, `loads` and `Workflow`."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from agentic_nb import host
from agentic_nb.errors import Invalid, Problem, WorkflowError, suggest
from agentic_nb.events.state import RunState
from agentic_nb.guard.approvals import Approvals, without_items
from agentic_nb.runtime import library
from agentic_nb.runtime.assembly import Assembly
from agentic_nb.runtime.blocking import run_blocking, stay_interruptible
from agentic_nb.runtime.console import attend_as_text
from agentic_nb.runtime.run import Run
from agentic_nb.settings.loading import Settings, load_settings
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.document import Source
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.steps.python import PythonRunner
from agentic_nb.views.subject import Drawable, Subject

if TYPE_CHECKING:
    import networkx

Names = str | Iterable[str]


def load(target: str | os.PathLike[str], namespace: Mapping[str, Any] | None = None) -> "Workflow":
    """Loads a workflow by its name or from a path. Nothing that it names is imported or run."""
    try:
        name_or_path = target if isinstance(target, str) else Path(target)
        return Workflow(library.find(name_or_path, _or_notebook(namespace)))
    except Invalid as fault:
        raise WorkflowError(Problem(fault.message, fault.remedy)) from None


def loads(text: str | Mapping[str, Any], namespace: Mapping[str, Any] | None = None) -> "Workflow":
    """Loads YAML text or a dict. `python:` steps look in `namespace`, by default the notebook's."""
    return Workflow(Source(text, _or_notebook(namespace)))


def _or_notebook(namespace: Mapping[str, Any] | None) -> Mapping[str, Any]:
    return host.notebook_namespace() if namespace is None else namespace


class Workflow(Drawable):
    """A valid workflow. It can run any number of times, also at once."""

    # How the gates of `run` and `arun` reach a person. The notebook extension offers its canvas.
    attend: ClassVar[Callable[[Run], None]] = attend_as_text

    def __init__(self, source: Source) -> None:
        self.definition: Definition = library.Library().load(source)
        self._checked: dict[Step, PythonRunner] = {}
        self.subject = Subject(self.definition, RunState(self.definition.steps))

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def description(self) -> str:
        return self.definition.description

    @property
    def graph(self) -> "networkx.DiGraph[str]":
        """A node for each step, and an edge from each dependency to the step that needs it."""
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph(name=self.name)
        steps = self.definition.steps
        graph.add_nodes_from((name, {"kind": step.action.kind}) for name, step in steps.items())
        graph.add_edges_from((need, name) for name, step in steps.items() for need in step.needs)
        return graph

    async def arun(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        only: Names = (),
        approve: Names = (),
        check: bool = True,
    ) -> Run:
        """Runs on the current loop. Raises `RunFailed` unless it succeeds or `check` is off."""
        run = self.prepare(inputs, only=only, approve=approve)
        Workflow.attend(run)
        with stay_interruptible():
            await run.execute()
        return run.check() if check else run

    def run(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        only: Names = (),
        approve: Names = (),
        check: bool = True,
    ) -> Run:
        """Like `arun`, for code that can't await."""
        return run_blocking(self.arun(inputs, only=only, approve=approve, check=check))

    def prepare(
        self,
        inputs: Mapping[str, Any] | None = None,
        *,
        only: Names = (),
        approve: Names = (),
        variables: Mapping[str, Any] | None = None,
        settings: Settings | None = None,
    ) -> Run:
        """A run that has not started, with everything checked that can be."""
        definition, checked = self.definition, self._checked
        if definition.children:  # A child's cell or file may have changed since the load.
            definition, checked = library.Library().load(definition.source), {}
        settings = settings or load_settings()
        values, origins = bind_inputs(definition.name, definition.inputs, inputs or {}, variables)
        named = dict.fromkeys(settings.values.approved_gates, "AGENTIC_APPROVE")
        if approve:
            gates = _known(approve, set(definition.gate_paths()), "gate", definition)
            named |= dict.fromkeys(gates, "--approve")
        steps: Iterable[Step] = definition.steps.values()
        if only:
            needed = definition.with_ancestors(_known(only, definition.steps, "step", definition))
            steps = [step for step in steps if step.name in needed]
        parts = Assembly(settings, Approvals(named), checked)
        parts.redact.add(definition.secrets_among(values))
        return Run(definition, parts, parts.runners(definition, steps), values, origins)

    def __repr__(self) -> str:
        return f"<Workflow {self.name!r}: {len(self.definition.steps)} steps>"


def _known(given: Names, known: Collection[str], noun: str, definition: Definition) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    lists = ([text] if text in known else text.split(",") for text in texts)
    names = [name.strip() for listed in lists for name in listed]
    if problems := [
        Problem(f'there is no {noun} "{name}".', suggest(name, known), definition.name)
        for name in names
        if name not in known and not (noun == "gate" and without_items(name) in known)
    ]:
        raise WorkflowError(*problems)
    return names
