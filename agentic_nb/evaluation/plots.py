"""An evaluation's plots, as SVG. They are opaque, so they read on light and dark pages."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from agentic_nb.evaluation.classification import FAILED_CASE, Confusion
from agentic_nb.spec.text import dollars
from agentic_nb.views.captions import duration
from agentic_nb.views.svg import document, fitted

_BLUE, _GREEN, _RED, _GREY = "#0969da", "#1a7f37", "#cf222e", "#8c959f"
_ROW, _TOP, _NAMES, _SCORES, _BARS = 28, 34, 130, 320, 90
_SIGNIFICANT = 0.05
_MOST_NAMED_LABELS = 25


def comparison(rows: Sequence[Mapping[str, Any]]) -> str:
    """Each variant's score with its interval, beside its cost and its time."""
    bottom = _TOP + _ROW * len(rows)

    def x(score: float) -> float:
        return round(_NAMES + score * _SCORES, 1)

    parts = [f'<text x="{_NAMES}" y="20">score, with its 95% interval</text>']
    for tick in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{x(tick)} {_TOP}V{bottom}" stroke="#e6e8eb"/>')
        parts.append(f'<text x="{x(tick)}" y="{bottom + 14}" text-anchor="middle">{tick:g}</text>')
    dashed = f'stroke="{_GREY}" stroke-dasharray="3 3"'
    parts.append(f'<path d="M{x(rows[0]["score"])} {_TOP}V{bottom}" {dashed}/>')
    for number, row in enumerate(rows):
        y = _TOP + _ROW * number + _ROW // 2
        differs = row.get("p_value") is not None and row["p_value"] < _SIGNIFICANT
        colour = (_GREEN if row["change"] > 0 else _RED) if differs else _BLUE
        parts += [
            f'<text class="name" x="10" y="{y + 4}">{fitted(row["variant"], 14)}</text>',
            f'<path d="M{x(row["low"])} {y}H{x(row["high"])}" stroke="{colour}" stroke-width="2"/>',
            f'<circle cx="{x(row["score"])}" cy="{y}" r="5" fill="{colour}"/>',
        ]
    left = _NAMES + _SCORES + 30
    spend = ("cost", dollars) if all(r["cost"] for r in rows) else ("tokens", "{:,}".format)
    for column, spell in (spend, ("seconds", duration)):
        if most := max(row[column] for row in rows):
            title = "median time" if column == "seconds" else column
            parts.append(f'<text x="{left}" y="20">{title}</text>')
            for number, row in enumerate(rows):
                y, width = _TOP + _ROW * number + 8, round(_BARS * row[column] / most, 1)
                parts.append(f'<path d="M{left} {y}h{width}v12h-{width}z" fill="{_GREY}"/>')
                parts.append(
                    f'<text x="{left + width + 5}" y="{y + 10}">{spell(row[column])}</text>'
                )
            left += _BARS + 70
    return _on_white(left, bottom + 24, parts)


def heat_map(confusion: Confusion, title: str, shown: Callable[[str], str]) -> str:
    """Expected labels go down and answers across. A cell's depth is its share of its row."""
    labels, answers = confusion.labels, confusion.answers
    is_named = len(labels) <= _MOST_NAMED_LABELS
    cell = 26 if is_named else max(1, 320 // len(labels))
    left, top = (130, 118) if is_named else (10, 30)
    rows, columns = ({name: n for n, name in enumerate(each)} for each in (labels, answers))
    totals = {row["label"]: row["support"] for row in confusion.by_label()}
    width, height = cell * len(answers), cell * len(labels)
    parts = [
        f'<text x="10" y="18">{fitted(title, 24)}: expected ↓ answered →</text>',
        f'<path d="M{left} {top}h{width}v{height}h-{width}z" fill="#f6f8fa"/>',
    ]
    for (truth, answer), count in confusion.counts.most_common(2000):
        x, y, share = left + cell * columns[answer], top + cell * rows[truth], count / totals[truth]
        paint = f'fill="{_BLUE if truth == answer else _RED}" opacity="{0.15 + 0.85 * share:.2f}"'
        parts.append(f'<path d="M{x} {y}h{cell}v{cell}h-{cell}z" {paint}/>')
        if is_named:
            style = 'class="mark"' if share > 0.5 else 'text-anchor="middle" style="fill:#000"'
            parts.append(f'<text x="{x + cell // 2}" y="{y + 17}" {style}>{count}</text>')
    for label, row in rows.items() if is_named else ():
        place = f'x="{left - 6}" y="{top + cell * row + 17}" text-anchor="end"'
        parts.append(f"<text {place}>{fitted(shown(label or ''), 19)}</text>")
    for answer, column in columns.items() if is_named else ():
        place = f'transform="translate({left + cell * column + 14} {top - 5}) rotate(-50)"'
        text = FAILED_CASE if answer is None else shown(answer)
        parts.append(f"<text {place}>{fitted(text, 17)}</text>")
    return _on_white(max(290, left + width + 70 * is_named + 10), top + height + 10, parts)


def _on_white(width: int, height: int, parts: Sequence[str]) -> str:
    ground = f'<rect width="{width}" height="{height}" rx="6" fill="#fff"/>'
    return document(width, height, ground + "".join(parts))
