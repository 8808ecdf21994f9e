"""`shares:` finds the steps of a child workflow that would only repeat those of a sibling's."""

from dataclasses import replace
from graphlib import TopologicalSorter
from typing import Any

from agentic_nb.spec.definition import Definition, ModelAction, RouteAction, Step, WorkflowAction
from agentic_nb.spec.document import Place


def with_shared_steps(step: Step, other: Step, place: Place) -> Step:
    own, theirs = (place.document.data["steps"][each.position] for each in (step, other))
    if not isinstance(other.action, WorkflowAction) or "workflow" not in theirs:
        place.at("shares").error(f'shares "{other.name}".', "Name a `workflow:` step.")
        return step
    if own.get("for_each") != theirs.get("for_each") or step.repeats or other.repeats:
        remedy = "Give both the same `for_each`, and neither a loop or `verify`."
        place.at("shares").error(f'can\'t share the work of "{other.name}".', remedy)
        return step
    assert isinstance(step.action, WorkflowAction)
    child, sibling = step.action.child, other.action.child
    given, given_there = own.get("inputs") or {}, theirs.get("inputs") or {}
    changed_inputs = {
        name
        for name in {*child.inputs, *sibling.inputs}
        if not _same(given.get(name), given_there.get(name))
        or not _same(_declared(child, name), _declared(sibling, name))
    }
    shared = _alike(child, sibling, changed_inputs)
    return replace(step, action=replace(step.action, shares=other.name, shared=shared))


def _alike(child: Definition, sibling: Definition, changed_inputs: set[str]) -> frozenset[str]:
    if _home(child) != _home(sibling):  # The same words could name other files and functions.
        return frozenset()
    model = child.document.data.get("model")
    has_new_model = model != sibling.document.data.get("model")
    has_new_model |= bool(changed_inputs) and "${" in str(model)
    shared: set[str] = set()
    for name in TopologicalSorter({n: s.needs for n, s in child.steps.items()}).static_order():
        step, twin = child.steps[name], sibling.steps.get(name)
        read = changed_inputs if step.inputs_read is None else step.inputs_read
        if (
            twin is not None
            and _same(_written(child, step), _written(sibling, twin))
            and step.needs == twin.needs
            and shared.issuperset(step.needs)
            and changed_inputs.isdisjoint(read)
            and not (has_new_model and _takes_default_model(step, _written(child, step)))
        ):
            shared.add(name)
    return frozenset(shared)


def _same(a: Any, b: Any) -> bool:
    """Unlike `==`, this tells 1 from true. What it can't tell for sure counts as changed."""
    if isinstance(a, dict) and isinstance(b, dict):
        return list(a) == list(b) and all(_same(a[key], b[key]) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_same, a, b))
    return a is b or (type(a) is type(b) and isinstance(a, str | int | float) and a == b)


def _home(workflow: Definition) -> tuple[object, int]:
    source = workflow.source
    return source.path and source.path.parent, id(source.namespace)


def _declared(workflow: Definition, name: str) -> Any:
    return (workflow.document.data.get("inputs") or {}).get(name)


def _written(workflow: Definition, step: Step) -> Any:
    return workflow.document.data["steps"][step.position]


def _takes_default_model(step: Step, written: Any) -> bool:
    checker = step.checker
    if checker and isinstance(checker.action, ModelAction) and not written["verify"].get("model"):
        return True
    has_its_own = written.get("model") or written.get("model_override")
    return isinstance(step.action, ModelAction | RouteAction) and not has_its_own
