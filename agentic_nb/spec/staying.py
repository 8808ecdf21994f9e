"""Which steps' results are only ever handed, whole, to other steps that run in Dask."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from agentic_nb.spec.definition import PythonAction, Step
from agentic_nb.spec.references import Reference
from agentic_nb.spec.scope import Path

_VALUES = ("result", "outputs", "table", "best_effort")


def with_results_that_stay(
    steps: Mapping[str, Step],
    references: Iterable[tuple[Step | None, list[Reference]]],
    context: Mapping[str, Path],
) -> dict[str, Step]:
    """`references` are paired with their step, or with None for the workflow's outputs."""
    passed, needed_here, tabled = set(), set(), set()
    item_sources = []
    for reader, found in references:
        for reference in found:
            path = reference.path
            path = (*context[path[1]], *path[2:]) if path[0] == "context" else path
            if path[0] != "steps" or path[2] not in _VALUES:
                continue
            source, is_whole = path[1], reference.is_alone and _is_whole(path[2:])
            if path[2] == "table":
                tabled.add(source)
            if not (reader and is_dask(reader) and is_whole):
                needed_here.add(source)
            elif reference.key == "inputs":
                passed.add(source)
            elif _passes_items(reference, steps[source], found):
                passed.add(source)
                item_sources.append((reader.name, source))
            else:
                needed_here.add(source)
    needed_here.update(source for name, source in item_sources if name in tabled)
    return {
        step.name: replace(step, action=replace(step.action, may_stay=True))
        for step in map(steps.__getitem__, passed - needed_here)
        if isinstance(step.action, PythonAction) and _can_stay(step)
    }


def is_dask(step: Step) -> bool:
    return (
        isinstance(step.action, PythonAction) and step.action.run_in == "dask" and not step.verify
    )


def _can_stay(step: Step) -> bool:
    """The cache needs the value, and a schema's validator doesn't travel."""
    has_schema = any(output.validator for output in step.outputs.values())
    return is_dask(step) and not step.cache and not has_schema


def _is_whole(path: Path) -> bool:
    return tuple(path) == ("result",) or (path[0] == "outputs" and len(path) <= 2)


def _passes_items(reference: Reference, source: Step, others: Iterable[Reference]) -> bool:
    if reference.key != "for_each" or source.for_each is None or reference.path[-1] == "outputs":
        return False
    of_items = (other for other in others if other.path[0] == "item")
    return all(each.is_alone and each.key == "inputs" and len(each.path) == 1 for each in of_items)
