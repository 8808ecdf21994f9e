"""Whether a step's inputs may hold a model's words that no person has passed."""

from collections.abc import Iterable, Mapping

from agentic_nb.engine.call import Call
from agentic_nb.events.status import SKIPPED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import (
    CHECK,
    ApprovalAction,
    Definition,
    ModelAction,
    Reads,
    RouteAction,
    Step,
    ToolAction,
    WorkflowAction,
)

# Any model with the matching tool may have written what these give.
_SHARED_STATE = ("context_get", "memory_get", "memory_list", "memory_search")


def model_behind(call: Call) -> str | None:
    """The name of a step that brings such words, if there is one."""
    current: Call | None = call
    while current:
        assert current.execution.definition
        origin, reads_inputs = _trace(
            current.execution.definition, [current.step.reads], current.steps
        )
        if origin or not reads_inputs:
            return origin
        whole = current if current.index is None else current.parent
        is_check, current = current.step.name == CHECK, whole and whole.parent
        if current and (is_check or _is_briefed_by_a_model(current.step)):
            return current.step.name
    return None


def _trace(
    definition: Definition, start: Iterable[Reads], outcomes: Mapping[str, Outcome]
) -> tuple[str | None, bool]:
    """Follows values back. Gives the model's step, and whether they reach the workflow's inputs."""
    unvisited, reads_inputs = list(start), False
    seen: set[str] = set()
    while unvisited:
        reads = unvisited.pop()
        reads_inputs |= reads.inputs
        for name in sorted(reads.steps - seen):
            seen.add(name)
            step, outcome = definition.steps[name], outcomes.get(name)
            was_skipped = outcome is not None and outcome.status is SKIPPED
            if isinstance(step.action, ApprovalAction):
                # A gate that was not needed passes its inputs through unseen.
                if was_skipped or (outcome is None and step.when):
                    unvisited.append(step.reads)
            elif not was_skipped:
                if _is_origin(step):
                    return name, reads_inputs
                if isinstance(step.action, WorkflowAction):
                    child = step.action.child
                    inner, goes_on = _trace(child, (o.reads for o in child.outputs.values()), {})
                    if inner:
                        return f"{name}/{inner}", reads_inputs
                    unvisited += [step.reads] * goes_on
                else:
                    unvisited.append(step.reads)
    return None, reads_inputs


def _is_origin(step: Step) -> bool:
    is_shared = isinstance(step.action, ToolAction) and step.action.tool in _SHARED_STATE
    return is_shared or isinstance(step.action, ModelAction) or _is_briefed_by_a_model(step)


def _is_briefed_by_a_model(step: Step) -> bool:
    """By a planner, by another subtask's agent or by a judge."""
    action, checker = step.action, step.checker
    parts = list(checker.with_parts()) if checker else []
    if isinstance(action, RouteAction):
        if isinstance(action.splits, ModelAction):
            return True
        parts += [part for member in action.members.values() for part in member.with_parts()]
    return any(map(_is_origin, parts))
