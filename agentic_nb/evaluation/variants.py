"""Variants: a workflow with some of its keys or inputs changed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.evaluation.options import refuse
from agentic_nb.runtime.workflow import Workflow
from agentic_nb.spec.definition import Definition, ModelAction
from agentic_nb.spec.schema import StepKeys, key_names

BASELINE = "baseline"
_DISPLACES = {"prompt": "prompt_file", "prompt_file": "prompt", "model": "model_override"}


class Variant(NamedTuple):
    name: str
    definition: Definition
    inputs: Mapping[str, Any]  # Those that it sets for every case.


def variants_of(workflow: Definition, given: Mapping[str, Any]) -> list[Variant]:
    """The baseline comes first: the workflow as it is, unless a variant has that name."""
    first = next(iter(given), None)
    is_renamed = BASELINE not in given and first is not None and given[first] in ({}, None)
    listed = {str(first) if is_renamed else BASELINE: None, **given}
    return [_variant(workflow, str(name), changes) for name, changes in listed.items()]


def _variant(workflow: Definition, name: str, changes: Any) -> Variant:
    if not re.fullmatch(r"[^/\[\]\x00-\x1f]{1,60}", name):
        refuse(f'A variant can\'t be named "{name}".', "Keep it short, with no slash or bracket.")
    if isinstance(changes, Workflow):
        return Variant(name, changes.definition, {})
    if not isinstance(changes, Mapping | None):
        remedy = 'Give changes such as {"STEP.prompt": "…"} or {"model": "…"}, or a Workflow.'
        refuse(f'The variant "{name}" is a {type(changes).__name__}.', remedy)
    data, inputs = workflow.document.data, {}
    for path, value in _paths(workflow, name, changes or {}):
        if path[0] == "inputs":
            inputs[path[1]] = value
        else:
            data = _with(data, path, value)
    if data is workflow.document.data:
        return Variant(name, workflow, inputs)
    try:
        return Variant(name, Workflow(replace(workflow.source, content=data)).definition, inputs)
    except WorkflowError as error:
        named = (Problem(p.message, p.remedy, f'The variant "{name}"') for p in error.problems)
        raise WorkflowError(*named) from None


def _paths(
    workflow: Definition, variant: str, changes: Mapping[str, Any]
) -> Iterator[tuple[tuple[Any, ...], Any]]:
    """Where in the document each change goes."""
    steps = workflow.steps
    asking = [step for step in steps.values() if isinstance(step.action, ModelAction)]
    for key, value in changes.items():
        key = str(key)
        owners = (n for n in (*steps, "inputs") if key == n or key.startswith(f"{n}."))
        owner = max(owners, key=len, default=None)
        if owner == key and not isinstance(value, Mapping):
            owner = None  # Such as `model`, beside a step of that name.
        if owner is not None:
            for rest, each in value.items() if owner == key else [(key[len(owner) + 1 :], value)]:
                if owner in steps:
                    yield ("steps", steps[owner].position, *str(rest).split(".")), each
                else:
                    yield ("inputs", rest), each
        elif key == "model":
            yield (key,), value
        elif key.partition(".")[0] in key_names(StepKeys) and len(asking) == 1:
            yield ("steps", asking[0].position, *key.split(".")), value
        else:
            known = [f"{step.name}.prompt" for step in asking] + ["model"]
            known += [f"inputs.{name}" for name in workflow.inputs]
            forms = "STEP.KEY, STEP.params.KEY, inputs.NAME or model"
            remedy = f"{suggest(key, known)} A change is {forms}."
            refuse(f'The variant "{variant}" changes "{key}", which is unknown.', remedy)


def _with(data: Any, path: tuple[Any, ...], value: Any) -> Any:
    """A copy along the path only, since YAML's aliases may share the rest. None removes a key."""
    key, *rest = path
    if isinstance(data, list) and isinstance(key, int):
        return [
            _with(each, tuple(rest), value) if n == key else each for n, each in enumerate(data)
        ]
    changed = dict(data) if isinstance(data, Mapping) else {}
    changed[key] = _with(changed.get(key), tuple(rest), value) if rest else value
    if not rest:
        changed.pop(key if value is None else _DISPLACES.get(key), None)
    return changed
