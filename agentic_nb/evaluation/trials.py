"""Runs every case through every variant, as one ordinary run, and reads back how each went."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from typing import Any

from agentic_nb.errors import suggest
from agentic_nb.evaluation.cases import Cases
from agentic_nb.evaluation.options import refuse
from agentic_nb.evaluation.variants import Variant
from agentic_nb.events.status import SKIPPED, SUCCEEDED
from agentic_nb.events.step_state import StepState
from agentic_nb.events.values import Outcome, Usage
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.snapshot import Snapshot, part_name
from agentic_nb.runtime.workflow import Workflow
from agentic_nb.spec.definition import Definition, ModelAction, Step, WorkflowAction
from agentic_nb.spec.document import Source

_NOTHING = Usage()


@dataclass(slots=True)
class Trial:
    """One case, through one variant, once."""

    case: int
    repeat: int
    outputs: Mapping[str, Any]
    error: str | None
    steps: Mapping[str, StepState]
    usage: Usage  # This and its time are as if nothing were shared or cached.
    seconds: float
    scores: dict[str, float] = field(default_factory=dict)  # By scorer, from 0 to 1.
    notes: dict[str, str] = field(default_factory=dict)


class Experiment:
    """A workflow with a `for_each` step for each variant."""

    def __init__(
        self,
        variants: Sequence[Variant],
        cases: Cases,
        columns: Mapping[str, str],
        constants: Mapping[str, Any],
    ) -> None:
        self.variants = variants
        self.cases = cases
        self._constants = {variant.name: {**constants, **variant.inputs} for variant in variants}
        known = {name for variant in variants for name in variant.definition.inputs}
        for name in (*columns, *(name for each in self._constants.values() for name in each)):
            if name not in known:
                refuse(
                    f'{variants[0].definition.name} has no input "{name}".', suggest(name, known)
                )
        self.columns = {
            v.name: cases.for_inputs(v.definition, columns, self._constants[v.name])
            for v in variants
        }
        self.input_columns = list(
            dict.fromkeys(c for m in self.columns.values() for c in m.values())
        )

    def inputs_of(self, variant: Variant, case: int) -> dict[str, Any]:
        """Without the secret ones."""
        row, declared = self.cases.rows[case], variant.definition.inputs
        given = {name: row.get(column) for name, column in self.columns[variant.name].items()}
        given |= self._constants[variant.name]
        return {n: value for n, value in given.items() if n in declared and not declared[n].secret}

    def workflow(
        self, repeats: int, concurrency: int, budget: Mapping[str, float] | None
    ) -> tuple[Workflow, dict[str, Any]]:
        """With the inputs to run it with."""
        table = _Table(self.cases)
        steps: list[dict[str, Any]] = []
        for number, variant in enumerate(self.variants):
            declared, constants = variant.definition.inputs, self._constants[variant.name]
            inputs = {
                name: table.column(column, declared[name].type == "string")
                for name, column in self.columns[variant.name].items()
            }
            inputs |= {
                n: table.constant(n, v, variant) for n, v in constants.items() if n in declared
            }
            step = {"name": variant.name, "workflow": f"<variant {number}>", "inputs": inputs}
            step |= {"for_each": "${inputs.cases}", "on_error": "continue"}
            if number:  # In turn: side by side they would slow each other, and seem the slower.
                step |= {"shares": self.variants[0].name, "depends_on": [steps[-1]["name"]]}
            steps.append(step | {"concurrency": concurrency})
        name = f"{self.variants[0].definition.name}.eval"
        content = {"name": name, "inputs": table.declared, "budget": budget, "steps": steps}
        root = Source(content, {})
        parts = {
            part_name("workflow", f"<variant {number}>", root): variant.definition.source
            for number, variant in enumerate(self.variants)
        }
        workflow = Workflow(root, Snapshot(root, parts))
        for each in workflow.definition.steps.values():
            self._refuse_if_unchanged(each)
        return workflow, table.values | {"cases": table.rows() * repeats}

    def _refuse_if_unchanged(self, step: Step) -> None:
        assert isinstance(step.action, WorkflowAction)
        child, baseline = step.action.child, self.variants[0].definition
        outputs, theirs = (each.document.data.get("outputs") for each in (child, baseline))
        reads_inputs = any(output.reads.inputs for output in child.outputs.values())
        if len(step.action.shared) == len(child.steps) and outputs == theirs and not reads_inputs:
            remedy = "A step with a `model` of its own keeps it, so change STEP.model there."
            refuse(f'The variant "{step.name}" changes nothing that a step uses.', remedy)

    def trials(self, run: Run, variant: Variant) -> Iterator[Trial]:
        items, in_order = run.steps[variant.name].items, steps_in_order(variant.definition)
        assert items is not None
        for index, outcome in enumerate(items.outcomes):
            repeat, case = divmod(index, len(self.cases))
            yield trial_of(in_order, self._steps(run, variant, index), outcome, case, repeat)

    def _steps(self, run: Run, variant: Variant, index: int) -> dict[str, StepState]:
        """Where each was really run. There are none if the case's inputs were refused."""
        states, steps = run.state.by_path, {}
        for name in variant.definition.steps:
            if (state := states.get(f"{variant.name}[{index}]/{name}")) is None:
                return {}
            is_shared = state.reason and state.status is not SKIPPED
            steps[name] = states[f"{self.variants[0].name}[{index}]/{name}"] if is_shared else state
        return steps


def steps_in_order(definition: Definition) -> list[Step]:
    needs = {name: step.needs for name, step in definition.steps.items()}
    return [definition.steps[name] for name in TopologicalSorter(needs).static_order()]


def trial_of(
    in_order: Sequence[Step],
    steps: Mapping[str, StepState],
    outcome: Outcome,
    case: int,
    repeat: int,
) -> Trial:
    usage, finishes = _NOTHING, dict.fromkeys(steps, 0.0)
    for step in in_order if steps else ():
        state = steps[step.name]
        for spent in (state.usage, state.saved):
            if spent.calls:
                usage = spent if usage is _NOTHING else usage + spent
        start = max([finishes[need] for need in step.needs], default=0)
        finishes[step.name] = start + _seconds(step, state)
    error = None if outcome.status is SUCCEEDED else outcome.error or str(outcome.status)
    seconds = max(finishes.values(), default=0)
    return Trial(case, repeat, outcome.best_effort or {}, error, steps, usage, seconds)


def _seconds(step: Step, state: StepState) -> float:
    """A model step's is that of its calls, or the first variant would pay for the SDK's import."""
    at_once = min(step.items_at_once, len(state.items.outcomes) or 1) if state.items else 1
    if state.log and isinstance(step.action, ModelAction) and not step.verify:
        calls = [call.seconds for call in state.calls] + [c.seconds for c in state.tool_calls]
        return (sum(calls) + state.saved_seconds) / at_once
    return (state.seconds or 0) + state.saved_seconds / at_once


class _Table:
    """The experiment's own inputs. Each method gives the expression that reads what it adds."""

    def __init__(self, cases: Cases) -> None:
        self.declared: dict[str, Any] = {"cases": "table"}
        self.values: dict[str, Any] = {}
        self._cases = cases
        self._names: dict[tuple[Any, bool], str] = {}

    def column(self, column: Any, as_text: bool) -> str:
        if (column, as_text) not in self._names:
            self._names[column, as_text] = _new_name(column, [*self._names.values()])
        return f"${{item.{self._names[column, as_text]}}}"

    def constant(self, name: str, value: Any, variant: Variant) -> str:
        spec = variant.definition.inputs[name]
        declared = {"type": spec.type, "enum": list(spec.choices) or None, "required": False}
        same = (n for n, v in self.values.items() if v is value and self.declared[n] == declared)
        own = next(same, None) or _new_name(name, [*self.declared])
        self.declared[own], self.values[own] = declared, value
        return f"${{inputs.{own}}}"

    def rows(self) -> list[dict[str, Any]]:
        columns = {name: self._cases.cells(*key) for key, name in self._names.items()}
        return [{n: cells[row] for n, cells in columns.items()} for row in range(len(self._cases))]


def _new_name(wanted: Any, taken: Sequence[str]) -> str:
    name = re.sub(r"\W|^(?=\d)|^$", "_", str(wanted), flags=re.ASCII)
    while name in taken:
        name += "_"
    return name
