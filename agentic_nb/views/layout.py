"""Where each step and edge is drawn, for the live canvas and the saved picture alike.

A graph flows left to right. A long one wraps into rows like text, to suit a notebook's width.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from agentic_nb.spec.definition import Definition
from agentic_nb.views.layering import Slot, layer
from agentic_nb.views.wire import Box, Edge, Layout

WIDTH, HEIGHT = 196, 68

_COLUMN = WIDTH + 44
_STEP_ROOM, _WAYPOINT_ROOM = HEIGHT + 16, 14
_TRACK = 7  # Between parallel edges on their way to the next row.
_MOST_TRACKS = 6
_MARGIN = 12
_VIEWPORT = 1000, 520
_READABLE_SCALE = 0.8

Row = list[list[Slot]]


def lay_out(definition: Definition) -> Layout:
    layering = layer({name: step.needs for name, step in definition.steps.items()})
    _align(layering.columns)
    segments: dict[tuple[Slot, Slot], str] = {}
    rows = _wrap(layering.columns)
    tracks = [len(_links(row[-1])) for row in rows]
    side = _MARGIN + (max(tracks) * _TRACK + 16 if len(rows) > 1 else 0)
    bottoms, top = [], float(_MARGIN)
    for row, count in zip(rows, tracks, strict=True):
        bottoms.append(_place(row, side, top))
        top = bottoms[-1] + 32 + count * _TRACK
    for row, bottom in zip(rows, bottoms, strict=True):
        for column in row[:-1]:
            segments |= {link: _curve(*link) for link in _links(column)}
        segments |= _returns(_links(row[-1]), bottom)
    numbers = {link: number for number, link in enumerate(segments)}
    slots = {slot.name: slot for column in layering.columns for slot in column}
    return Layout(
        width=round(max(slot.x for slot in slots.values()) + WIDTH + side),
        height=round(bottoms[-1] + _MARGIN),
        box_width=WIDTH,
        box_height=HEIGHT,
        boxes=[
            Box(name=name, x=round(slots[name].x), y=round(slots[name].y - HEIGHT / 2))
            for name in definition.steps
        ],
        segments=list(segments.values()),
        edges=[
            Edge(
                source=str(route[0].name),
                target=str(route[-1].name),
                segments=[numbers[link] for link in pairwise(route)],
            )
            for route in layering.routes
        ],
    )


def _room(slot: Slot) -> int:
    return _STEP_ROOM if slot.name else _WAYPOINT_ROOM


def _links(column: list[Slot]) -> list[tuple[Slot, Slot]]:
    links = [(slot, other) for slot in column for other in slot.after]
    return sorted(links, key=lambda link: (link[0].y, link[1].y))


def _align(columns: list[list[Slot]]) -> None:
    """Draws each slot toward its neighbours, so that edges run as level as they can."""
    # Without a bound, a run of lopsided columns would drift off diagonally.
    reach = max(sum(map(_room, column)) for column in columns) / 2
    for column in columns:
        _spread(column, [0.0] * len(column), reach)
    for forward in (True, False, True):
        for column in columns if forward else reversed(columns):
            wishes = []
            for slot in column:
                neighbours = (slot.before if forward else slot.after) or [slot]
                wishes.append(sum(other.y for other in neighbours) / len(neighbours))
            _spread(column, wishes, reach)


def _spread(column: list[Slot], wishes: list[float], reach: float) -> None:
    """The places nearest to the wishes that keep the column's order and spacing.

    With each slot's least offset taken away this is isotonic regression: pool adjacent violators.
    """
    offsets = [0.0, *accumulate((_room(a) + _room(b)) / 2 for a, b in pairwise(column))]
    pools: list[tuple[float, int]] = []
    for wish, offset in zip(wishes, offsets, strict=True):
        total, size = wish - offset, 1
        while pools and pools[-1][0] / pools[-1][1] > total / size:
            other_total, other_size = pools.pop()
            total, size = total + other_total, size + other_size
        pools.append((total, size))
    levels = (total / size for total, size in pools for _ in range(size))
    for slot, level, offset in zip(column, levels, offsets, strict=True):
        slot.y = max(-reach, min(level, reach - offsets[-1])) + offset


def _wrap(columns: list[list[Slot]]) -> list[Row]:
    """The widest rows that show the graph at a readable size, or else at the largest."""
    crossing = [sum(len(slot.after) for slot in column) for column in columns]

    def rows_of(length: int) -> Iterator[Row]:
        start = 0
        for end in range(1, len(columns) + 1):
            if end == len(columns) or (end - start >= length and crossing[end - 1] <= _MOST_TRACKS):
                yield columns[start:end]
                start = end

    def scale(rows: list[Row]) -> float:
        height = sum(bottom - top + 40 for top, bottom in map(_extent, rows))
        width = max(map(len, rows)) * _COLUMN
        return min(_VIEWPORT[0] / width, _VIEWPORT[1] / height, _READABLE_SCALE)

    lengths = {len(columns), *(round(1.25**power) for power in range(6, 24))}
    candidates = [list(rows_of(n)) for n in sorted(lengths, reverse=True) if n <= len(columns)]
    return max(candidates, key=scale)


def _extent(row: Row) -> tuple[float, float]:
    def half(slot: Slot) -> float:
        return HEIGHT / 2 if slot.name else 0

    top = min(column[0].y - half(column[0]) for column in row)
    return top, max(column[-1].y + half(column[-1]) for column in row)


def _place(row: Row, left: float, top: float) -> float:
    """Moves a row into place, and gives its bottom."""
    first, last = _extent(row)
    for index, column in enumerate(row):
        for slot in column:
            slot.x, slot.y = left + index * _COLUMN, round(slot.y - first + top)
    return top + last - first


def _arrival(slot: Slot) -> str:
    """A waypoint is crossed in a straight line, between the steps of its column."""
    return "" if slot.name else f"H{slot.x + WIDTH:.0f}"


def _curve(left: Slot, right: Slot) -> str:
    start, middle = left.x + WIDTH, (left.x + WIDTH + right.x) / 2
    bend = f"C{middle:.0f} {left.y:.0f} {middle:.0f} {right.y:.0f} {right.x:.0f} {right.y:.0f}"
    line = f"H{right.x:.0f}" if left.y == right.y else bend
    return f"M{start:.0f} {left.y:.0f}{line}{_arrival(right)}"


def _returns(links: list[tuple[Slot, Slot]], bottom: float) -> dict[tuple[Slot, Slot], str]:
    """Edges from the end of one row, back along the gutter, to the start of the next."""
    paths = {}
    for track, (left, right) in enumerate(reversed(links)):
        out = left.x + WIDTH + 18 + track * _TRACK
        gutter = bottom + 18 + track * _TRACK
        back = right.x - 20 - (len(links) - 1 - track) * _TRACK
        paths[left, right] = (
            f"M{left.x + WIDTH:.0f} {left.y:.0f}H{out - 8:.0f}q8 0 8 8V{gutter - 8:.0f}q0 8 -8 8"
            f"H{back + 8:.0f}q-8 0 -8 8V{right.y - 8:.0f}q0 8 8 8H{right.x:.0f}{_arrival(right)}"
        )
    return paths
