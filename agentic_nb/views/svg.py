"""A still picture of a run. Its boxes are opaque, so it reads on light and dark pages."""

import math
import re
import unicodedata
from collections.abc import Mapping
from html import escape

from agentic_nb.events.status import (
    CANCELLED,
    FAILED,
    INTERRUPTED,
    PENDING,
    REJECTED,
    RUNNING,
    SKIPPED,
    SUCCEEDED,
    WAITING,
)
from agentic_nb.views.captions import SYMBOLS
from agentic_nb.views.layout import HEIGHT, WIDTH, lay_out
from agentic_nb.views.nesting import insides, starts_open, visible_steps
from agentic_nb.views.overview import step_view
from agentic_nb.views.subject import Subject
from agentic_nb.views.wire import Box, Layout, StepView

# Most in need of attention first.
COLOURS = {
    FAILED: "#cf222e",
    REJECTED: "#bf3989",
    WAITING: "#b35c00",
    RUNNING: "#0969da",
    CANCELLED: "#6e7781",
    INTERRUPTED: "#6e7781",
    PENDING: "#8c959f",
    SKIPPED: "#8c959f",
    SUCCEEDED: "#1a7f37",
}
_MOST_BOXES = 150
_MOST_TILES, _TILES_ACROSS, _TILE = 500, 50, 18
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_STYLE = (
    "text{font:11px system-ui,'Segoe UI',Helvetica,Arial,sans-serif;fill:#57606a}"
    ".name{font-size:13px;font-weight:600;fill:#1f2328}"
    ".mark{fill:#fff;font-weight:700;text-anchor:middle}"
)


def picture(subject: Subject) -> str:
    """The graph, or a mosaic of statuses where the graph would be large and unreadable."""
    is_large = len(subject.definition.steps) > _MOST_BOXES
    return _mosaic(subject) if is_large else graph_svg(subject)


def graph_svg(subject: Subject) -> str:
    steps = subject.definition.steps
    opened = {name: 0 for name, step in steps.items() if starts_open(subject, name, step)}
    inside = insides(subject, opened)
    visible = visible_steps(subject.definition, inside)
    views = {path: step_view(subject, path, step) for path, step, _ in visible}
    layout = lay_out(subject.definition, inside)
    return document(layout.width, layout.height, _graph(layout, views))


def _graph(layout: Layout, views: Mapping[str, StepView]) -> str:
    targets = {edge.target for edge in layout.edges}
    heads = (box for box in layout.boxes if box.path in targets)
    arrows = (f"M{box.x} {box.y + box.height // 2}l-7 -4v8z" for box in heads)
    return (
        f'<path d="{"".join(layout.segments)}" fill="none" stroke="#8c959f" stroke-width="1.4"/>'
        f'<path d="{"".join(arrows)}" fill="#8c959f"/>'
        + "".join(_box(box, views) for box in layout.boxes)
    )


def document(width: int, height: int, body: str) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><style>{_STYLE}</style>{body}</svg>'
    )


def _box(box: Box, views: Mapping[str, StepView]) -> str:
    step, width = views[box.path], box.width
    inner = box.inner and f'<g transform="translate(0 {HEIGHT})">{_graph(box.inner, views)}</g>'
    colour = COLOURS[step.status]
    dashes = ' stroke-dasharray="4 3"' if step.status is SKIPPED else ""
    name_room = width - 48 - 6 * len(step.time)
    return (
        f'<g transform="translate({box.x} {box.y})">'
        f'<rect width="{width}" height="{box.height}" rx="8" fill="#fff" '
        f'stroke="{colour}"{dashes}/>'
        f'<circle cx="18" cy="17" r="8" fill="{colour}"/>'
        f'<text class="mark" x="18" y="21">{SYMBOLS[step.status]}</text>'
        f'<text class="name" x="32" y="21">{fitted(step.name, name_room / 7.6)}</text>'
        f'<text x="{width - 10}" y="21" text-anchor="end">{step.time}</text>'
        f'<text x="10" y="40">{fitted(step.kind, 31 * width / WIDTH)}</text>'
        f'<text x="10" y="56">{fitted(step.note, 31 * width / WIDTH)}</text>'
        f"{inner or ''}</g>"
    )


def fitted(text: str, room: float) -> str:
    """Escaped text of about `room` Latin letters' width. An image can't measure its own."""
    used = 0.0
    for position, character in enumerate(text):
        is_wide = unicodedata.east_asian_width(character) in "WF"
        used += 1.9 if is_wide else 1.25 if character.isupper() or character in "mw" else 0.95
        if used > room:
            text = text[: position - 1] + "…"
            break
    return escape(_NOT_XML.sub(" ", text))


def _mosaic(subject: Subject) -> str:
    statuses = [step.status for step in subject.state.steps.values()]
    group = math.ceil(len(statuses) / _MOST_TILES)
    tiles: dict[str, list[str]] = {}
    marks = []
    for tile, start in enumerate(range(0, len(statuses), group)):
        status = min(statuses[start : start + group], key=list(COLOURS).index)
        x, y = tile % _TILES_ACROSS * _TILE, tile // _TILES_ACROSS * _TILE
        tiles.setdefault(COLOURS[status], []).append(f"M{x} {y}h16v16h-16z")
        if status is not SUCCEEDED:
            marks.append(f'<text x="{x + 8}" y="{y + 12}" class="mark">{SYMBOLS[status]}</text>')
    paths = [f'<path fill="{colour}" d="{"".join(d)}"/>' for colour, d in tiles.items()]
    each = "one step" if group == 1 else f"{group} steps, and shows the worst of them"
    legend = f'<text y="{y + 34}" style="fill:#768390">Each tile is {each}, in file order.</text>'
    return document(_TILES_ACROSS * _TILE, y + 42, "".join([*paths, *marks, legend]))
