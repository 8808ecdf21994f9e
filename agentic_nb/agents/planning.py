"""Has a model split a goal among agents. A plan that breaks a rule goes back to it for repair."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from agentic_nb.agents.keywords import Matcher
from agentic_nb.errors import Invalid
from agentic_nb.spec.assignments import task_with_inputs
from agentic_nb.spec.definition import ModelAction, RouteAction, Step
from agentic_nb.spec.outputs import Output, parse_output
from agentic_nb.spec.plans import read_plan
from agentic_nb.spec.scope import Scope
from agentic_nb.spec.text import to_json

SUBTASKS = "subtasks"

_TASK = (
    "Split the goal into as few subtasks as will meet it, {most} at most, and give each to one of "
    "the agents. An agent sees its own task, the inputs that follow the goal, and the results of "
    "the subtasks that it depends on, but not the goal. A chain may be {deepest} long at most."
)


@dataclass(frozen=True, slots=True)
class _PlanOutput(Output):
    route: RouteAction | None = None

    def fault(self, value: Any) -> str | None:
        assert self.route
        try:
            read_plan(value, self.route, str)
        except Invalid as fault:
            return f"is a plan that {fault}".removesuffix(".")
        return Output.fault(self, value)  # Only its own keys: no inputs, and no fallback.


def planner_step(
    step: Step, route: RouteAction, asking: ModelAction, team: Mapping[str, str], matcher: Matcher
) -> Step:
    """The route's own step, as one that asks for the plan. `team` describes each agent."""
    rules = _TASK.format(most=route.max_subtasks, deepest=route.max_depth)
    agents = "\n".join(f"{name}: {about}" for name, about in team.items())

    def task(scope: Scope) -> str:
        return task_with_inputs(rules, {"agents": agents, "goal": route.goal(scope)})

    def by_keywords(scope: Scope) -> str:
        subtasks = matcher.split(route.goal(scope), route.max_subtasks, route.max_depth)
        return to_json({SUBTASKS: subtasks})

    fields = {
        "name": {"type": "string"},
        "agent": {"type": "string", "enum": list(team)},
        "task": {"type": "string"},
        "depends_on": {"type": "array", "items": {"type": "string"}},
    }
    entry = {"type": "object", "properties": fields, "additionalProperties": False}
    schema = {"type": "array", "items": entry | {"required": ["name", "agent", "task"]}}
    shape = parse_output(schema | {"minItems": 1, "maxItems": route.max_subtasks})
    wording = f"{asking.wording}\n{rules}\n{agents}"
    return replace(
        step,
        action=replace(asking, task=task, wording=wording, placeholder=by_keywords),
        outputs={SUBTASKS: _PlanOutput(shape.schema, validator=shape.validator, route=route)},
    )
