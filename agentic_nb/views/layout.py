"""Where each step and edge is drawn, for the live canvas and the saved picture alike.

A graph flows left to right. A long one wraps into rows like text, to suit a notebook's width.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise

from agentic_nb.spec.definition import Definition
from agentic_nb.views.layering import Slot, layer
from agentic_nb.views.nesting import Insides
from agentic_nb.views.wire import Box, Edge, Layout

WIDTH, HEIGHT = 200, 68

_COLUMN_GAP, _STEP_GAP, _WAYPOINT_ROOM = 40, 16, 14
_TRACK = 7  # Between parallel edges on their way to the next row.
_MOST_TRACKS = 6
_WIDE_FAN = 8
_WAYPOINT_WEIGHT = 0.0001  # Where a step and an edge want the same place, the edge gives way.
_MARGIN = 12
_VIEWPORT = 1000, 520
_READABLE_SCALE = 0.8

Row = list[list[Slot]]
Link = tuple[Slot, Slot]


def lay_out(definition: Definition, insides: Insides | None = None, prefix: str = "") -> Layout:
    layering = layer({name: step.needs for name, step in definition.steps.items()})
    slots = {s.name: s for column in layering.columns for s in column if s.name is not None}
    inner = {
        name: lay_out(inside.graph, insides, inside.prefix)
        for name in definition.steps
        if insides and (inside := insides.get(prefix + name))
    }
    for name, slot in slots.items():
        slot.width = inner[name].width if name in inner else WIDTH
        slot.height = HEIGHT + (inner[name].height if name in inner else 0)
    segments, width, height = _arrange(layering.columns)
    numbers = {link: number for number, link in enumerate(segments)}
    return Layout(
        width=width,
        height=height,
        boxes=[_box(prefix + name, slots[name], inner.get(name)) for name in definition.steps],
        segments=list(segments.values()),
        edges=[
            Edge(
                source=f"{prefix}{route[0].name}",
                target=f"{prefix}{route[-1].name}",
                segments=[numbers[link] for link in pairwise(route)],
            )
            for route in layering.routes
        ],
    )


def _box(path: str, slot: Slot, inner: Layout | None) -> Box:
    x, y = round(slot.x), round(slot.y - slot.height / 2)
    return Box(path=path, x=x, y=y, width=slot.width, height=slot.height, inner=inner)


def _arrange(columns: list[list[Slot]]) -> tuple[dict[Link, str], int, int]:
    """Gives every slot its place. Returns each link's SVG path, and the width and height."""
    _align(columns)
    rows = _wrap(columns)
    tracks = [len(_links(row[-1])) for row in rows]
    side = _MARGIN + (max(tracks) * _TRACK + 16 if len(rows) > 1 else 0)
    bottoms, top = [], float(_MARGIN)
    for row, count in zip(rows, tracks, strict=True):
        bottoms.append(_place(row, side, top))
        top = bottoms[-1] + 32 + count * _TRACK
    segments: dict[Link, str] = {}
    for row, bottom in zip(rows, bottoms, strict=True):
        for column in row[:-1]:
            segments |= _gap_crossings(column)
        segments |= _returns(row[-1], bottom)
    width = max(_right_side(row[-1]) for row in rows) + side
    return segments, round(width), round(bottoms[-1] + _MARGIN)


def _room(slot: Slot) -> int:
    return slot.height + _STEP_GAP if slot.height else _WAYPOINT_ROOM


def _width(column: list[Slot]) -> int:
    return max(slot.width for slot in column)


def _right_side(column: list[Slot]) -> float:
    return column[0].x + _width(column)


def _links(column: list[Slot]) -> list[Link]:
    links = [(slot, other) for slot in column for other in slot.after]
    return sorted(links, key=lambda link: (link[0].y, link[1].y))


def _align(columns: list[list[Slot]]) -> None:
    """Draws each slot toward its neighbours, so that edges run as level as they can."""
    # Without a bound, a run of lopsided columns would drift off diagonally.
    reach = max(sum(map(_room, column)) for column in columns) / 2 + _WAYPOINT_ROOM
    for column in columns:
        _spread(column, [0.0] * len(column), reach)
    for forward in (True, False, True):
        for column in columns if forward else reversed(columns):
            wishes = []
            for slot in column:
                linked = slot.before if forward else slot.after
                # Steps line up with steps, and leave the bending to the long edges.
                neighbours = [other for other in linked if other.name] or linked or [slot]
                wishes.append(sum(other.y for other in neighbours) / len(neighbours))
            _spread(column, wishes, reach)


def _spread(column: list[Slot], wishes: list[float], reach: float) -> None:
    """The places nearest to the wishes that keep the column's order and spacing.

    With each slot's least offset taken away this is isotonic regression: pool adjacent violators.
    """
    offsets = [0.0, *accumulate((_room(a) + _room(b)) / 2 for a, b in pairwise(column))]
    pools: list[tuple[float, float, int]] = []
    for slot, wish, offset in zip(column, wishes, offsets, strict=True):
        weight = 1 if slot.name else _WAYPOINT_WEIGHT
        total, size = (wish - offset) * weight, 1
        while pools and pools[-1][0] / pools[-1][1] > total / weight:
            other_total, other_weight, other_size = pools.pop()
            total, weight, size = total + other_total, weight + other_weight, size + other_size
        pools.append((total, weight, size))
    levels = (total / weight for total, weight, size in pools for _ in range(size))
    for slot, level, offset in zip(column, levels, offsets, strict=True):
        slot.y = max(-reach, min(level, reach - offsets[-1])) + offset


def _wrap(columns: list[list[Slot]]) -> list[Row]:
    """The widest rows that show the graph at a readable size, or else at the largest."""
    widths = [_width(column) for column in columns]
    crossing = [sum(len(slot.after) for slot in column) for column in columns]

    def rows_of(length: int) -> Iterator[Row]:
        start = 0
        for end in range(1, len(columns) + 1):
            if end == len(columns) or (end - start >= length and crossing[end - 1] <= _MOST_TRACKS):
                yield columns[start:end]
                start = end

    def scale(rows: list[Row]) -> float:
        height = sum(bottom - top + 40 for top, bottom in map(_extent, rows))
        width = max(sum(widths[column[0].column] + _COLUMN_GAP for column in row) for row in rows)
        return min(_VIEWPORT[0] / width, _VIEWPORT[1] / height, _READABLE_SCALE)

    lengths = {len(columns), *(round(1.25**power) for power in range(3, 24))}
    candidates = [list(rows_of(n)) for n in sorted(lengths, reverse=True) if n <= len(columns)]
    return max(candidates, key=scale)


def _extent(row: Row) -> tuple[float, float]:
    top = min(column[0].y - column[0].height / 2 for column in row)
    return top, max(column[-1].y + column[-1].height / 2 for column in row)


def _place(row: Row, left: float, top: float) -> float:
    """Moves a row into place, and gives its bottom."""
    first, last = _extent(row)
    for column in row:
        for slot in column:
            slot.x, slot.y = left, round(slot.y - first + top)
        left += _width(column) + _COLUMN_GAP
    return top + last - first


def _gap_crossings(column: list[Slot]) -> dict[Link, str]:
    """Curves, but the many edges of one wide fan share a trunk, or they would blur into a smear."""
    links, side = _links(column), _right_side(column)
    sources = {left for left, _ in links if len(left.after) >= _WIDE_FAN}
    targets = {right for _, right in links if len(right.before) >= _WIDE_FAN}
    paths = {}
    for left, right in links:
        if abs(left.y - right.y) >= 12 and (sources == {left} or targets == {right}):
            trunk = side + (_COLUMN_GAP - 16 if sources == {left} else 10)
            turn = 6 if right.y > left.y else -6
            paths[left, right] = (
                f"M{left.x + left.width:.0f} {left.y:.0f}H{trunk - 6:.0f}q6 0 6 {turn}"
                f"V{right.y - turn:.0f}q0 {turn} 6 {turn}H{right.x:.0f}"
            )
        else:
            paths[left, right] = _curve(left, right, side)
    return paths


def _curve(left: Slot, right: Slot, side: float) -> str:
    """Level until it is clear of its column at `side`, so that it bends only between columns."""
    start, middle = left.x + left.width, (side + right.x) / 2
    if left.y == right.y:
        return f"M{start:.0f} {left.y:.0f}H{right.x:.0f}"
    lead = f"H{side:.0f}" if start < side else ""
    bend = f"C{middle:.0f} {left.y:.0f} {middle:.0f} {right.y:.0f} {right.x:.0f} {right.y:.0f}"
    return f"M{start:.0f} {left.y:.0f}{lead}{bend}"


def _returns(column: list[Slot], bottom: float) -> dict[Link, str]:
    """Edges from the end of one row, back along the gutter, to the start of the next."""
    paths, links = {}, _links(column)
    for track, (left, right) in enumerate(reversed(links)):
        out = _right_side(column) + 18 + track * _TRACK
        gutter = bottom + 18 + track * _TRACK
        back = right.x - 20 - (len(links) - 1 - track) * _TRACK
        paths[left, right] = (
            f"M{left.x + left.width:.0f} {left.y:.0f}H{out - 8:.0f}q8 0 8 8V{gutter - 8:.0f}"
            f"q0 8 -8 8H{back + 8:.0f}q-8 0 -8 8V{right.y - 8:.0f}q0 8 8 8H{right.x:.0f}"
        )
    return paths
