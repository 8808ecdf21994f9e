"""A loaded workflow: validated, compiled and immutable."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Protocol

from agentic_nb import host
from agentic_nb.errors import Invalid, Problem, Severity
from agentic_nb.events.values import Outcome
from agentic_nb.spec.document import Document, Source, Where
from agentic_nb.spec.expressions import Evaluator, constant
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.outputs import Output
from agentic_nb.spec.scope import Path

if TYPE_CHECKING:
    from agentic_nb.spec.rubric import Rubric

UNNAMED = "workflow"
CHECK = "(verify)"  # The name of the step, inside one with `verify`, that checks it.
_ONCE = constant(1)


class Persona(NamedTuple):
    text: str  # Empty for a role that has none of its own.


class FunctionAgent(NamedTuple):
    target: str


@dataclass(frozen=True, slots=True)
class Assignment:
    """How a function or a workflow is called as an agent. spec/assignments.py has the rules."""

    agent: str
    task: Evaluator | None
    role: Literal["step", "subtask", "check"]


@dataclass(frozen=True, slots=True)
class PythonAction:
    kind: ClassVar[str] = "python"
    target: str
    run_in: str | None
    assignment: Assignment | None = None
    may_stay: bool = False  # Only other Dask steps read its result.


@dataclass(frozen=True, slots=True)
class ModelAction:
    kind: ClassVar[str] = "model"
    task: Evaluator
    wording: str  # What the author wrote of the prompts, as against the data in them.
    params: Evaluator
    model: str | Evaluator | None  # As text, a chain has commas between its names.
    tier: int | None = None
    role: str | None = None
    persona: Persona | None = None
    system: Evaluator | None = None
    attachments: Evaluator | None = None
    tools: tuple[str, ...] = ()
    max_turns: int = 1
    placeholder: Evaluator | None = None  # Gives the reply where no model is to be called.


@dataclass(frozen=True, slots=True)
class ToolAction:
    kind: ClassVar[str] = "tool"
    tool: str
    unattended: bool = False


@dataclass(frozen=True, slots=True)
class ApprovalAction:
    kind: ClassVar[str] = "approval"
    question: Evaluator
    editable: bool


@dataclass(frozen=True, slots=True)
class WorkflowAction:
    kind: ClassVar[str] = "workflow"
    child: "Definition"
    assignment: Assignment | None = None
    shares: str | None = None  # A sibling, whose child's outcomes stand for those in `shared`.
    shared: frozenset[str] = frozenset()


@dataclass(frozen=True, slots=True)
class RouteAction:
    kind: ClassVar[str] = "route"
    goal: Evaluator
    members: Mapping[str, "Step"]  # By agent: the step that its subtasks are made from.
    team: tuple[str, ...]  # Those that a subtask may be given to first.
    splits: "ModelAction | Evaluator"  # The planner, or the subtasks as they were given.
    fallback: tuple[str, ...]
    max_subtasks: int
    max_depth: int
    preview: "Definition | None" = None  # The subtasks' graph, if it is known before the run.


@dataclass(frozen=True, slots=True)
class AssertAction:
    kind: ClassVar[str] = "assert"
    condition: Evaluator
    message: Evaluator


Action = (
    PythonAction
    | ModelAction
    | ToolAction
    | ApprovalAction
    | WorkflowAction
    | RouteAction
    | AssertAction
)


def is_remote(action: Action) -> bool:
    return isinstance(action, PythonAction) and action.run_in in ("process", "dask")


@dataclass(frozen=True, slots=True)
class Verify:
    check: "AssertAction | Definition"  # A condition, or a graph of the one step `CHECK`.
    criteria: Evaluator
    inputs: Evaluator
    max_rounds: int


@dataclass(frozen=True, slots=True)
class Retry:
    attempts: int = 0  # Beyond the first.
    delay: float = 0
    backoff: float = 2


class Reads(NamedTuple):
    """Where a value comes from: which steps, and whether the workflow's inputs."""

    steps: frozenset[str]
    inputs: bool


ONLY_INPUTS = Reads(frozenset(), True)


class Cap(NamedTuple):
    usd: float | None
    tokens: int | None
    calls: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    name: str
    position: int
    action: Action
    inputs: Evaluator
    description: str = ""
    needs: tuple[str, ...] = ()
    reads: Reads = ONLY_INPUTS
    inputs_read: frozenset[str] | None = None  # The workflow's, by name. None for all of them.
    decisions_read: frozenset[str] = frozenset()  # The gates whose decision its `when` reads.
    when: Evaluator | None = None
    input_names: tuple[str, ...] = ()
    outputs: Mapping[str, Output] = field(default_factory=dict)
    retry: Retry = Retry()
    timeout: float | None = None
    continues_on_error: bool = False
    for_each: Evaluator | None = None
    item_sources: frozenset[str] = frozenset()  # The steps that its `for_each` reads.
    concurrency: int = 1
    cache: bool | None = None
    loop_until: Evaluator | None = None
    loop_max: Evaluator = _ONCE
    verify: Verify | None = None
    escalate: str | None = None
    observers: tuple[str, ...] = ()

    def tolerates(self, outcome: Outcome) -> bool:
        """With `for_each`, `on_error: continue` is for bad items, and not for a step cut short."""
        is_cut_short = self.for_each is not None and outcome.severity is Severity.FATAL
        return self.continues_on_error and not is_cut_short

    @property
    def guards_dependents(self) -> bool:
        """Even with `on_error: continue`, nothing below runs as if this step had succeeded."""
        return isinstance(self.action, ApprovalAction)

    @property
    def items_at_once(self) -> int:
        """An estimate: of the items that are sent to workers, most only wait there."""
        return min(self.concurrency, host.cores()) if is_remote(self.action) else self.concurrency

    @property
    def repeats(self) -> bool:
        return bool(self.loop_until or self.verify)

    @property
    def checker(self) -> "Step | None":
        check = self.verify.check if self.verify else None
        return check.steps[CHECK] if isinstance(check, Definition) else None

    @property
    def graph(self) -> "Definition | None":
        """The one that its work runs as, if that is known before the run."""
        action = self.action
        if isinstance(action, RouteAction):
            return action.preview
        return action.child if isinstance(action, WorkflowAction) else None

    def choices_of(self, name: str) -> tuple[Any, ...]:
        """The allowed values of an output, also where a child's step declares them."""
        if name in self.outputs and self.outputs[name].choices:
            return self.outputs[name].choices
        if isinstance(self.action, WorkflowAction) and name in self.action.child.outputs:
            steps = self.action.child.steps
            match self.action.child.outputs[name].path:
                case ("steps", source, "outputs", field) if not steps[source].for_each:
                    return steps[source].choices_of(field)
        return ()

    @property
    def children(self) -> list["Definition"]:
        """The workflows that it runs: itself, as its team or as its check."""
        team = self.action.members.values() if isinstance(self.action, RouteAction) else ()
        actions = (part.action for part in filter(None, (self, *team, self.checker)))
        return [action.child for action in actions if isinstance(action, WorkflowAction)]

    def with_parts(self) -> Iterator["Step"]:
        """Itself, and every step that can run inside it."""
        parts: Iterable[Step] = self.graph.steps.values() if self.graph else ()
        if isinstance(self.action, RouteAction):
            parts = self.action.members.values()
        yield self
        for part in filter(None, (*parts, self.checker)):
            yield from part.with_parts()


@dataclass(frozen=True, slots=True)
class WorkflowOutput:
    evaluate: Evaluator
    optional: bool
    reads: Reads
    path: Path | None  # If its value is just what that leads to.


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    name: str
    steps: Mapping[str, Step]
    source: Source
    document: Document
    description: str = ""
    inputs: Mapping[str, Input] = field(default_factory=dict)
    outputs: Mapping[str, WorkflowOutput] = field(default_factory=dict)
    children: tuple["Definition", ...] = ()
    functions: Mapping[Where, str] = field(default_factory=dict)  # Its agents, checks and sinks.
    context: Mapping[str, Path] = field(default_factory=dict)
    max_concurrency: int = 1
    timeout: float | None = None
    budget: Cap | None = None
    rubric: "Rubric | None" = None
    size: int = 0  # Its steps, with those of its children as often as they are used.
    depth: int = 0  # Of the workflows within it.
    dependents: dict[str, list[Step]] = field(init=False, default_factory=dict)
    need_counts: list[int] = field(init=False, default_factory=list)  # By position.

    def __post_init__(self) -> None:
        self.dependents.update((name, []) for name in self.steps)
        for step in self.steps.values():
            self.need_counts.append(len(step.needs))
            for needed in step.needs:
                self.dependents[needed].append(step)

    def problem(self, step: Step, fault: Invalid) -> Problem:
        """Places a fault that shows only when a run is prepared, such as a missing module."""
        return self.document.problem(("steps", step.position), fault, f'step "{step.name}"')

    def secrets_among(self, values: Mapping[str, Any]) -> list[Any]:
        return [values[name] for name, spec in self.inputs.items() if spec.secret]

    def with_ancestors(self, names: Iterable[str]) -> set[str]:
        found = set(names)
        unvisited = list(found)
        while unvisited:
            new = set(self.steps[unvisited.pop()].needs) - found
            found |= new
            unvisited += new
        return found

    def choices_above(self, step: Step) -> dict[str, tuple[Any, ...]]:
        """A column that a `for_each` filled keeps to the values that its step allows."""
        return self._column_choices(step.reads.steps)

    def _column_choices(self, names: Iterable[str]) -> dict[str, tuple[Any, ...]]:
        found: dict[str, tuple[Any, ...]] = {}
        for step in map(self.steps.__getitem__, sorted(names)):
            child = step.action.child if isinstance(step.action, WorkflowAction) else None
            if step.for_each:
                outputs = (*step.outputs, *(child.outputs if child else ()))
                found |= {name: allowed for name in outputs if (allowed := step.choices_of(name))}
            elif child:
                read = {name for output in child.outputs.values() for name in output.reads.steps}
                found |= child._column_choices(read)
        return found

    def gates(self) -> Iterator[tuple[str, tuple["Definition", Step]]]:
        """Each one's path, and the step with the workflow that it is in."""
        for name, step in self.steps.items():
            if isinstance(step.action, ApprovalAction):
                yield name, (self, step)
            for graph in (step.graph, step.verify and step.verify.check):
                if isinstance(graph, Definition):
                    yield from ((f"{name}/{path}", gate) for path, gate in graph.gates())


Agent = Persona | FunctionAgent | Definition


class Catalogue(Protocol):
    """The names outside a file, which the loader can't know. Each method raises `Invalid`."""

    def workflow(self, name: str, caller: Source) -> Definition: ...

    def agent(self, name: str, caller: Source, callers_name: str) -> Agent:
        """A workflow is never its own agent."""

    def prompt_text(self, path: str, caller: Source) -> str: ...

    def check_tool(self, name: str, caller: Source) -> None: ...

    def has_observer(self, name: str, caller: Source) -> bool:
        """Any other is a function of the user's."""
