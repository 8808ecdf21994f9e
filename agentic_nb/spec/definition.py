"""A loaded workflow: validated, compiled and immutable."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol

from agentic_nb.errors import Invalid, Problem, Severity
from agentic_nb.events.values import Outcome
from agentic_nb.spec.document import Document, Source
from agentic_nb.spec.expressions import Evaluator
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.outputs import Output
from agentic_nb.spec.scope import Path

UNNAMED = "workflow"


@dataclass(frozen=True, slots=True)
class PythonAction:
    kind: ClassVar[str] = "python"
    target: str
    run_in: str | None


@dataclass(frozen=True, slots=True)
class ModelAction:
    kind: ClassVar[str] = "model"
    task: Evaluator
    system: Evaluator | None
    params: Evaluator
    attachments: Evaluator | None
    model: str | Evaluator | None  # As text, a chain has commas between its names.
    tier: int | None
    role: str | None
    tools: tuple[str, ...]
    max_turns: int
    wording: str  # What the author wrote of the prompts, as against the data in them.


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


@dataclass(frozen=True, slots=True)
class AssertAction:
    kind: ClassVar[str] = "assert"
    condition: Evaluator
    message: Evaluator


Action = PythonAction | ModelAction | ToolAction | ApprovalAction | WorkflowAction | AssertAction


@dataclass(frozen=True, slots=True)
class Retry:
    attempts: int = 0  # Beyond the first.
    delay: float = 0
    backoff: float = 2


class Reads(NamedTuple):
    """Where a value comes from: which steps, and whether the workflow's inputs."""

    steps: frozenset[str]
    inputs: bool


class Cap(NamedTuple):
    usd: float | None
    tokens: int | None
    calls: int | None


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    name: str
    position: int
    action: Action
    description: str
    needs: tuple[str, ...]
    reads: Reads
    decisions_read: frozenset[str]  # The gates whose decision its `when` reads.
    when: Evaluator | None
    inputs: Evaluator
    input_names: tuple[str, ...]
    outputs: Mapping[str, Output]
    retry: Retry
    timeout: float | None
    continues_on_error: bool
    for_each: Evaluator | None
    item_sources: frozenset[str]  # The steps that its `for_each` reads.
    concurrency: int
    cache: bool | None
    loop_until: Evaluator | None
    loop_max: Evaluator

    def tolerates(self, outcome: Outcome) -> bool:
        """With `for_each`, `on_error: continue` is for bad items, and not for a step cut short."""
        is_cut_short = self.for_each is not None and outcome.severity is Severity.FATAL
        return self.continues_on_error and not is_cut_short

    @property
    def guards_dependents(self) -> bool:
        """Even with `on_error: continue`, nothing below runs as if this step had succeeded."""
        return isinstance(self.action, ApprovalAction)


@dataclass(frozen=True, slots=True)
class WorkflowOutput:
    evaluate: Evaluator
    optional: bool
    reads: Reads


@dataclass(frozen=True, slots=True, eq=False)
class Definition:
    name: str
    description: str
    inputs: Mapping[str, Input]
    outputs: Mapping[str, WorkflowOutput]
    steps: Mapping[str, Step]
    dependents: Mapping[str, tuple[Step, ...]]
    need_counts: tuple[int, ...]  # By position, for the scheduler to copy.
    children: tuple["Definition", ...]
    context: Mapping[str, Path]
    max_concurrency: int
    timeout: float | None
    budget: Cap | None
    source: Source
    document: Document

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
        above = (self.steps[name] for name in sorted(step.reads.steps))
        outputs = (entry for each in above if each.for_each for entry in each.outputs.items())
        return {name: output.choices for name, output in outputs if output.choices}

    def gates(self) -> Iterator[tuple[str, tuple["Definition", Step]]]:
        """Each one's path, and the step with the workflow that it is in."""
        for name, step in self.steps.items():
            if isinstance(step.action, ApprovalAction):
                yield name, (self, step)
            elif isinstance(step.action, WorkflowAction):
                yield from ((f"{name}/{path}", gate) for path, gate in step.action.child.gates())


class Catalogue(Protocol):
    """The names outside a file, which the loader can't know. Each method raises `Invalid`."""

    def workflow(self, name: str, caller: Source) -> Definition: ...

    def prompt_text(self, path: str, caller: Source) -> str: ...

    def check_tool(self, name: str, caller: Source) -> None: ...
