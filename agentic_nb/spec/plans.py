"""A route's subtasks: checking them, and the graph that they run as.

The graph holds no data. Each step finds its task and inputs among the graph's inputs, under its own
name, so nothing that a model wrote is ever compiled, and a stored plan gives the same graph again.
"""

import graphlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pydantic import ValidationError

from agentic_nb.errors import Invalid, suggest
from agentic_nb.events.status import FAILED, SUCCEEDED
from agentic_nb.events.values import Outcome, Subtask
from agentic_nb.spec.definition import Definition, Reads, RouteAction, Step
from agentic_nb.spec.document import Document, Source
from agentic_nb.spec.schema import SubtaskKeys, key_names
from agentic_nb.spec.text import shorten, to_text
from agentic_nb.spec.value_types import type_of, with_article

_NAME = re.compile(r"[^/\[\]()\x00-\x1f]{1,60}")


class Brief(NamedTuple):
    """What one subtask is given."""

    subtask: Subtask
    inputs: Mapping[str, Any]
    needs: Sequence[Subtask]


def label_of(agent: str) -> str:
    return agent.rpartition(":")[2]


def read_plan(
    entries: Any, route: RouteAction, match: Callable[[str], str]
) -> dict[Subtask, Mapping[str, Any]]:
    """Each subtask with its own inputs. `match` finds an agent for a task that names none."""
    if not isinstance(entries, list | tuple):
        raise Invalid(f"has {with_article(type_of(entries))} as its subtasks.", "Give a list.")
    if not 0 < len(entries) <= route.max_subtasks:
        remedy = f"Give 1 to {route.max_subtasks}, which is its `max_subtasks`."
        raise Invalid(f"has {len(entries):,} subtasks.", remedy)
    plan: dict[str, tuple[Subtask, Mapping[str, Any]]] = {}
    for number, entry in enumerate(entries, start=1):
        keys = _keys(entry, number)
        named = [keys.agent or match(keys.task), *(keys.fallback or route.fallback)]
        agents = tuple(dict.fromkeys(map(label_of, named)))
        name = keys.name or (f"{agents[0]}_{number}" if agents[0] in plan else agents[0])
        if not _NAME.fullmatch(name) or name in plan:
            remedy = "Give each its own name, of up to 60 characters with no slash or bracket."
            raise Invalid(f'can\'t name a subtask "{shorten(name, 80)}".', remedy)
        for agent in (agent for agent in agents if agent not in route.members):
            message = f'gives a subtask to "{shorten(agent, 80)}", which is not among its agents.'
            raise Invalid(message, suggest(agent, route.members))
        needs = tuple(dict.fromkeys(keys.depends_on))
        plan[name] = Subtask(name, keys.task, agents, needs, keys.timeout), keys.inputs
    _check_order({name: subtask.needs for name, (subtask, _) in plan.items()}, route.max_depth)
    return dict(plan.values())


def _keys(entry: Any, number: int) -> SubtaskKeys:
    entry = {"task": entry} if isinstance(entry, str) else entry
    if not isinstance(entry, Mapping):
        remedy = "Give a mapping such as {agent: coder, task: …}."
        raise Invalid(f"has {with_article(type_of(entry))} as subtask {number}.", remedy)
    given = {key: value for key, value in entry.items() if value is not None}
    try:
        keys = SubtaskKeys.model_validate(given | {"task": to_text(given.get("task", ""))})
    except ValidationError as error:
        key, known = str(error.errors()[0]["loc"][0]), key_names(SubtaskKeys)
        if key in known:
            raise Invalid(
                f"has a bad `{key}` in subtask {number}.", f"Give {known[key]}."
            ) from None
        is_task = key in ("prompt", "description")
        remedy = 'Did you mean "task"?' if is_task else suggest(key, known)
        raise Invalid(f'has the unknown key "{key}" in subtask {number}.', remedy, key) from None
    if not (keys.task.strip() or keys.inputs):
        raise Invalid(f"gives subtask {number} nothing to do.", "Give it a `task`.")
    return keys


def _check_order(needs: Mapping[str, Sequence[str]], max_depth: int) -> None:
    for name, needed in needs.items():
        for other in (other for other in needed if other not in needs):
            message = f'has the subtask "{name}" depend on "{shorten(other, 80)}", which is none.'
            raise Invalid(message, suggest(other, needs))
    depths: dict[str, int] = {}
    try:
        for name in graphlib.TopologicalSorter(needs).static_order():
            depths[name] = 1 + max((depths[other] for other in needs[name]), default=0)
    except graphlib.CycleError as error:
        message = f"has subtasks that wait for each other: {' → '.join(error.args[1])}."
        raise Invalid(message, "Remove one of these dependencies.") from None
    if (depth := max(depths.values())) > max_depth:
        remedy = f"Make it at most {max_depth}, which is its `max_depth`."
        raise Invalid(f"has a chain of {depth} subtasks.", remedy)


def tries(subtask: Subtask) -> dict[str, str]:
    """The steps of a subtask, one for each of its agents, and that agent."""
    first, *others = subtask.agents
    return {subtask.name: first} | {f"{subtask.name} ({agent})": agent for agent in others}


def success_of(subtask: Subtask, outcomes: Mapping[str, Outcome]) -> str | None:
    return next((name for name in tries(subtask) if outcomes[name].status is SUCCEEDED), None)


def plan_graph(subtasks: Sequence[Subtask], route: RouteAction, at_once: int = 1) -> Definition:
    named = {subtask.name: subtask for subtask in subtasks}
    steps: dict[str, Step] = {}
    written = []
    for subtask in subtasks:
        above = [name for needed in subtask.needs for name in tries(named[needed])]
        needs = tuple(above)
        for name, agent in tries(subtask).items():
            steps[name] = replace(
                route.members[agent],
                name=name,
                position=len(steps),
                needs=needs,
                reads=Reads(frozenset(above), True),
                when=_is_its_turn,
                timeout=subtask.timeout,
                continues_on_error=True,
            )
            written.append({"name": name, "agent": agent, "task": subtask.task})
            needs = (name,)
    document = Document("subtasks", data={"steps": written})
    return Definition(
        "subtasks", steps, Source(document.data, {}), document, max_concurrency=at_once
    )


def briefs(
    plan: Mapping[Subtask, Mapping[str, Any]], shared: Mapping[str, Any]
) -> Iterator[tuple[str, Brief]]:
    named = {subtask.name: subtask for subtask in plan}
    for subtask, own in plan.items():
        brief = Brief(subtask, {**shared, **own}, [named[name] for name in subtask.needs])
        yield from ((name, brief) for name in tries(subtask))


def why_not(scope: Any) -> str | None:
    """Why one of the graph's steps is not to run."""
    step: Step = scope.step
    brief: Brief = scope.inputs[step.name]
    for needed in brief.needs:
        if not success_of(needed, scope.steps):
            return f'"{needed.name}" was not done'
    is_fallback = step.name != brief.subtask.name
    if is_fallback and scope.steps[step.needs[0]].status is not FAILED:
        return "no fallback was needed"
    return None


def _is_its_turn(scope: Any) -> bool:
    return why_not(scope) is None


def task_of(scope: Any) -> str:
    brief: Brief = scope.inputs[scope.step.name]
    return brief.subtask.task


def inputs_of(scope: Any) -> dict[str, Any]:
    """The results of the subtasks that it depends on are inputs, under their names."""
    brief: Brief = scope.inputs[scope.step.name]
    results = {n.name: scope.steps[success_of(n, scope.steps)].result for n in brief.needs}
    return {**brief.inputs, **results}
