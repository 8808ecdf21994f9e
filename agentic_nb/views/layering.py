"""Puts a graph's steps in columns, and orders each column so that few edges cross.

An edge that skips columns gets a waypoint in each, so every link joins neighbouring columns and
none can run through a step. Edges that leave one busy step, or reach one, share their waypoints.
"""

import graphlib
import math
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

Needs = Mapping[str, Sequence[str]]

_TALLEST_UNSPLIT_COLUMN = 12
_MOST_LINKS = 60_000
_SWEEPS = 4


@dataclass(slots=True, eq=False)
class Slot:
    """A place in a column: a step, or a waypoint when it has no name."""

    name: str | None
    column: int
    before: list["Slot"] = field(default_factory=list)
    after: list["Slot"] = field(default_factory=list)
    rank: float = 0
    x: float = 0
    y: float = 0  # Of its middle.
    width: int = 0
    height: int = 0


@dataclass(frozen=True, slots=True)
class Layering:
    columns: list[list[Slot]]
    routes: list[list[Slot]]  # For each edge, its slots from source to target.


def layer(needs: Needs) -> Layering:
    """A graph too tangled to draw usefully comes back with its steps and no routes."""
    column_of = _assign_columns(needs)
    steps = {name: Slot(name, column_of[name]) for name in needs}
    columns: list[list[Slot]] = [[] for _ in range(max(column_of.values()) + 1)]
    for slot in steps.values():
        columns[slot.column].append(slot)
    edges = [(steps[need], steps[name]) for name in needs for need in needs[name]]
    if sum(target.column - source.column for source, target in edges) > _MOST_LINKS:
        return Layering(columns, [])
    routes = _route(edges, columns)
    return Layering(_untangled(columns), routes)


def _assign_columns(needs: Needs) -> dict[str, int]:
    tallest = max(_TALLEST_UNSPLIT_COLUMN, round(1.3 * math.sqrt(len(needs))))
    position = {name: index for index, name in enumerate(needs)}
    sorter = graphlib.TopologicalSorter(needs)
    sorter.prepare()
    column_of: dict[str, int] = {}
    sizes: Counter[int] = Counter()
    while sorter.is_active():
        ready = sorted(sorter.get_ready(), key=position.__getitem__)
        for name in ready:
            column = max((column_of[need] + 1 for need in needs[name]), default=0)
            while sizes[column] >= tallest:  # A wide fan becomes a block.
                column += 1
            column_of[name] = column
            sizes[column] += 1
        sorter.done(*ready)
    # A step that needs nothing stands next to its first reader, not far off at the start.
    first_reader: dict[str, int] = {}
    for name in needs:
        for need in needs[name]:
            first_reader[need] = min(first_reader.get(need, column_of[name]), column_of[name])
    for name, column in first_reader.items():
        if not needs[name] and sizes[column - 1] < tallest and sizes[column_of[name]] > 1:
            sizes.update({column_of[name]: -1})
            column_of[name] = column - 1
            sizes[column - 1] += 1
    return column_of


def _route(edges: list[tuple[Slot, Slot]], columns: list[list[Slot]]) -> list[list[Slot]]:
    leaving = Counter(source for source, _ in edges)
    arriving = Counter(target for _, target in edges)
    waypoints: dict[tuple[Slot, bool, int], Slot] = {}
    routes = []
    for source, target in edges:
        by_source = leaving[source] >= arriving[target]
        route = [source]
        for column in range(source.column + 1, target.column):
            key = (source if by_source else target, by_source, column)
            if key not in waypoints:
                waypoints[key] = Slot(None, column)
                columns[column].append(waypoints[key])
            route.append(waypoints[key])
        routes.append([*route, target])
    for left, right in dict.fromkeys(link for route in routes for link in pairwise(route)):
        left.after.append(right)
        right.before.append(left)
    return routes


def _untangled(columns: list[list[Slot]]) -> list[list[Slot]]:
    """Sorts each column by where its neighbours are, back and forth, and keeps the best order."""
    for column in columns:
        _rank(column)
    best, fewest = [list(column) for column in columns], _crossings(columns)
    for sweep in range(2 * _SWEEPS):
        if fewest == 0:
            break
        forward = sweep % 2 == 0
        for column in columns if forward else reversed(columns):
            for slot in column:
                if neighbours := slot.before if forward else slot.after:
                    slot.rank = sum(other.rank for other in neighbours) / len(neighbours)
            column.sort(key=lambda slot: slot.rank)
            _rank(column)
        if (count := _crossings(columns)) < fewest:
            best, fewest = [list(column) for column in columns], count
    return best


def _rank(column: list[Slot]) -> None:
    for index, slot in enumerate(column):
        slot.rank = (index + 0.5) / len(column)


def _crossings(columns: list[list[Slot]]) -> int:
    count = 0
    for column in columns:
        seen: list[float] = []
        for slot in column:
            for rank in sorted(other.rank for other in slot.after):
                count += len(seen) - bisect_right(seen, rank)
                insort(seen, rank)
    return count
