"""`load`, `loads`, `resume` and `Workflow`."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Unpack

from agentic_nb import host
from agentic_nb.errors import Invalid, Problem, WorkflowError, missing_extra
from agentic_nb.events.state import RunState
from agentic_nb.runtime import library
from agentic_nb.runtime.blocking import run_blocking, stay_interruptible
from agentic_nb.runtime.console import attend_as_text
from agentic_nb.runtime.history import find_run
from agentic_nb.runtime.likeness import Resumables
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.preparing import Loaded, prepare
from agentic_nb.runtime.resuming import source_to_resume
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.document import Source
from agentic_nb.store.opening import open_store
from agentic_nb.views.subject import Drawable, Subject

if TYPE_CHECKING:
    import networkx
    from langgraph.graph.state import CompiledStateGraph

Inputs = Mapping[str, Any] | None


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


def resume(
    run: str,
    inputs: Inputs = None,
    *,
    namespace: Inputs = None,
    check: bool = True,
    **options: Unpack[Options],
) -> LiveRun:
    """Goes on with a stored run, by its workflow as the file or the cell now has it."""
    workflow, options["resume"] = workflow_to_resume(run, namespace)
    return workflow.run(inputs, check=check, **options)


def workflow_to_resume(run: str, namespace: Inputs) -> tuple["Workflow", str]:
    """With the run's whole id."""
    store = open_store(load_settings().values)
    summary = find_run(store, run)
    return Workflow(*source_to_resume(store, summary, _or_notebook(namespace))), summary.id


def _or_notebook(namespace: Mapping[str, Any] | None) -> Mapping[str, Any]:
    return host.notebook_namespace() if namespace is None else namespace


class Overseer(Protocol):
    """Has a say in every run of this process."""

    resumables: Resumables | None

    def adjust(self, workflow: "Workflow", options: Options) -> Options: ...

    def follow(self, run: LiveRun) -> None: ...

    def scored(self, run: Run, scores: Mapping[str, str], notices: Sequence[str]) -> None:
        """The run held an evaluation's cases. `scores` are by variant."""


class Workflow(Drawable):
    """A valid workflow. It can run any number of times, also at once."""

    # How the gates of `run` and `arun` reach a person. The notebook extension offers its canvas.
    attend: ClassVar[Callable[[LiveRun], None]] = attend_as_text
    # How a long run is shown that is started on the user's behalf, as by an evaluation.
    present: ClassVar[Callable[[LiveRun], None]] = attend_as_text
    overseer: ClassVar[Overseer | None] = None

    def __init__(self, source: Source, earlier: Snapshot | None = None) -> None:
        self._earlier = earlier
        self.loaded = Loaded.of(source, earlier)
        self.definition = self.loaded.definition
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
        self, inputs: Inputs = None, *, check: bool = True, **options: Unpack[Options]
    ) -> LiveRun:
        """Runs on the current loop. Raises `RunFailed` unless it succeeds or `check` is off."""
        run = self.prepare(inputs, **options)
        Workflow.attend(run)
        with stay_interruptible():
            await run.execute()
        return run.check() if check else run

    def run(
        self, inputs: Inputs = None, *, check: bool = True, **options: Unpack[Options]
    ) -> LiveRun:
        """Like `arun`, for code that can't await."""
        return run_blocking(self.arun(inputs, check=check, **options))

    def prepare(
        self, inputs: Inputs = None, *, variables: Inputs = None, **options: Unpack[Options]
    ) -> LiveRun:
        """A run that has not started, with everything checked that can be."""
        loaded = self.loaded
        if self.definition.children:  # A child's cell or file may have changed since the load.
            loaded = Loaded.of(self.definition.source, self._earlier)
        if (overseer := Workflow.overseer) is None:
            return prepare(loaded, inputs or {}, variables, options)
        options = overseer.adjust(self, options)
        run = prepare(loaded, inputs or {}, variables, options, overseer.resumables)
        overseer.follow(run)
        return run

    def to_langgraph(
        self, checkpointer: Any = None, *, inputs: Inputs = None, check: bool = True
    ) -> "CompiledStateGraph[Any, Any, Any, Any]":
        """A graph with a node for each step. `inputs` serve all its runs, and may be any object."""
        try:
            from agentic_nb.runtime.langgraph.graph import compile_graph
        except ImportError:
            raise missing_extra("to_langgraph", "langgraph") from None
        return compile_graph(self.loaded, checkpointer, inputs or {}, check)

    def __repr__(self) -> str:
        return f"<Workflow {self.name!r}: {len(self.definition.steps)} steps>"
