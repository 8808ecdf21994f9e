"""The graphs inside steps: child workflows, and the subtasks that a route has made."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from agentic_nb.events.kinds import item_path
from agentic_nb.events.step_state import StepState
from agentic_nb.spec.definition import CHECK, Definition, RouteAction, Step
from agentic_nb.views.subject import Subject

# The steps whose graphs are drawn inside them, and for a `for_each`, of which item.
Opened = Mapping[str, int]

_MOST_OPEN_AT_FIRST = 50


class Inside(NamedTuple):
    graph: Definition
    prefix: str  # Of its steps' paths.


Insides = Mapping[str, Inside]


def graph_in(step: Step, state: StepState, item: int | None) -> Definition | None:
    if isinstance(step.action, RouteAction) and (subtasks := (state.plans or {}).get(item)):
        from agentic_nb.spec.plans import plan_graph

        return plan_graph(subtasks, step.action)
    return step.graph


def starts_open(subject: Subject, path: str, step: Step) -> bool:
    """Subtasks are shown without being asked for, unless each of many items has its own."""
    if not isinstance(step.action, RouteAction) or step.for_each or path != step.name:
        return False
    graph = graph_in(step, subject.step(path), None)
    return graph is not None and len(graph.steps) <= _MOST_OPEN_AT_FIRST


def insides(subject: Subject, opened: Opened) -> Insides:
    found: dict[str, Inside] = {}
    unvisited = [Inside(subject.definition, "")] if opened else []
    for graph, prefix in unvisited:
        for path, step in ((prefix + name, step) for name, step in graph.steps.items()):
            item = opened.get(path) if step.for_each else None
            if path in opened and (inner := graph_in(step, subject.step(path), item)):
                found[path] = Inside(inner, f"{item_path(path, item)}/")
                unvisited.append(found[path])
    return found


def visible_steps(
    graph: Definition, opened: Insides, prefix: str = ""
) -> Iterator[tuple[str, Step, Definition]]:
    """Each drawn step's path, the step, and the graph that it belongs to."""
    for name, step in graph.steps.items():
        yield prefix + name, step, graph
        if inside := opened.get(prefix + name):
            yield from visible_steps(inside.graph, opened, inside.prefix)


def place_of(subject: Subject, path: str) -> tuple[Definition, Step]:
    """Of a step that has started, or of one of its items."""
    states = subject.state.by_path
    state = states.get(path) or states[path.rpartition("[")[0]]
    if state.parent is None:
        return subject.definition, subject.definition.steps[state.path]
    name = state.path.removeprefix(f"{item_path(state.parent.path, state.parent_item)}/")
    _, outer = place_of(subject, state.parent.path)
    check = outer.verify.check if outer.verify and name == CHECK else None
    graph = check or graph_in(outer, state.parent, state.parent_item)
    assert isinstance(graph, Definition)
    return graph, graph.steps[name]
