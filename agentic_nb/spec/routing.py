"""Reads a `route:` step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.spec import plans
from agentic_nb.spec.actions import ActionReader, action_for, from_inside, played_by
from agentic_nb.spec.definition import Assignment, ModelAction, Persona, RouteAction, Step
from agentic_nb.spec.document import Place
from agentic_nb.spec.expressions import Evaluator
from agentic_nb.spec.references import Compiler
from agentic_nb.spec.schema import StepKeys

_PLANNER = "orchestrator"


def read_route(keys: StepKeys, actions: ActionReader, compiler: Compiler) -> RouteAction | None:
    place = compiler.place
    asking = actions.model_action(keys, compiler)
    for_subtasks = replace(from_inside(asking), task=plans.task_of)
    named = list(_agents_named(keys, place))
    if not (keys.agents or (named and isinstance(keys.subtasks, list))):
        place.at("route").error("has no agents to route to.", "List them under `agents`.")
        return None
    members: dict[str, Step] = {}
    names: dict[str, str] = {}
    for name, where in named:
        label = plans.label_of(name)
        if names.setdefault(label, name) != name:
            where.error(f'has two agents named "{label}".', "Rename one of them.")
        elif agent := actions.agent(name, where):
            action = action_for(agent, Assignment(label, plans.task_of, "subtask"), for_subtasks)
            members[label] = Step(label, 0, action, plans.inputs_of, cache=keys.cache)
    goal, splits = compiler.template(keys.route, "route"), _splits(keys, asking, actions, compiler)
    if len(members) < len(names) or splits is None:
        return None
    route = RouteAction(
        goal,
        members,
        tuple(map(plans.label_of, keys.agents or members)),
        splits,
        tuple(keys.fallback or ()),
        keys.max_subtasks,
        keys.max_depth,
    )
    return _with_preview(route, keys.subtasks, place)


def _agents_named(keys: StepKeys, place: Place) -> Iterator[tuple[str, Place]]:
    for key in ("agents", "fallback"):
        yield from _listed(getattr(keys, key), place.at(key))
    for number, entry in enumerate(keys.subtasks if isinstance(keys.subtasks, list) else ()):
        for key in ("agent", "fallback") if isinstance(entry, dict) else ():
            yield from _listed(entry.get(key), place.at("subtasks", number, key))


def _listed(value: Any, place: Place) -> Iterator[tuple[str, Place]]:
    entries = enumerate(value) if isinstance(value, list) else [(None, value)]
    for number, name in entries:
        if isinstance(name, str) and name and ("${" not in name or "subtasks" not in place.where):
            yield name, place if number is None else place.at(number)


def _splits(
    keys: StepKeys, asking: ModelAction, actions: ActionReader, compiler: Compiler
) -> ModelAction | Evaluator | None:
    if keys.subtasks is not None:
        return compiler.value(keys.subtasks, "subtasks")
    planner = actions.agent(_PLANNER, compiler.place.at("route"))
    if isinstance(planner, Persona):
        return played_by(_PLANNER, planner, replace(asking, wording=keys.route))
    if planner:
        remedy = "Rename it. To plan in your own way, give its plan as `subtasks`."
        compiler.place.at("route").error(f'needs "{_PLANNER}" to be a persona.', remedy)
    return None


def _with_preview(route: RouteAction, given: Any, place: Place) -> RouteAction:
    """Subtasks whose shape is written out are checked now, and can be drawn before the run."""
    if not isinstance(given, list):
        return route
    if not all(isinstance(entry, dict) and entry.get("agent") for entry in given):
        return route
    shapes = [{k: v for k, v in entry.items() if k not in ("task", "inputs")} for entry in given]
    if "${" in str(shapes):
        return route
    # Inputs that are one expression show that they are a mapping only in the run.
    given = [e | {"inputs": {"": ""}} if isinstance(e.get("inputs"), str) else e for e in given]
    try:
        plan = plans.read_plan(given, route, str)
    except Invalid as fault:
        place.at("subtasks").fault(fault)
        return route
    return replace(route, preview=plans.plan_graph(list(plan), route))
