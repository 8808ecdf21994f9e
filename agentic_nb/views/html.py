"""The output that a notebook saves. It needs no script, widget, kernel or network.

The picture is an <img>, the one form of SVG that survives in an untrusted notebook.
"""

import contextlib
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from itertools import islice
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.spec import frames
from agentic_nb.spec.text import shorten
from agentic_nb.views import captions
from agentic_nb.views.corrections import corrections
from agentic_nb.views.notices import notices
from agentic_nb.views.subject import Subject
from agentic_nb.views.svg import picture

_LISTED = 20
_VALUE_LENGTH = 1500
_ROWS, _COLUMNS, _CELL_LENGTH = 10, 8, 120
_CELL = "text-align:left;vertical-align:top;padding:3px 12px 3px 0"


def still_html(subject: Subject) -> str:
    state = subject.state
    status = f" · <b>{captions.SYMBOLS[state.status]} {state.status}</b>" if state.started else ""
    summary = captions.run_summary(subject)
    heading = f"<b>{escape(subject.definition.name)}</b>{status} · {summary}"
    errors = ((name, step.error) for name, step in state.steps.items() if step.error)
    decisions = (
        (gate.path, f"{gate.question}\n{captions.decision_record(decision)}")
        for (_, decision), gate in state.decisions.items()
    )
    corrected = (
        entry for name, s in state.steps.items() for entry in corrections(subject, name, s.outcome)
    )
    parts = (
        *(f"<p><mark>{escape(subject.text(text))}</mark></p>" for text in notices(subject)),
        _graph(subject),
        _table(subject, "Problems", errors),
        _table(subject, "Decisions", [*decisions, *corrected]),
        _table(subject, "Outputs", state.outputs.items()),
    )
    return page(f"<p>{heading}</p>{''.join(parts)}")


def page(body: str) -> str:
    # The classes keep MathJax from reading text between dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def image(svg: str, described: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<img src="{source}" alt="{escape(described)}" style="max-width:100%">'


def rows_table(rows: Iterable[Iterable[str]]) -> str:
    """The first row is the header."""
    lines = []
    for number, row in enumerate(rows):
        tag = "td" if number else "th"
        cells = (f'<{tag} style="{_CELL}">{escape(text)}</{tag}>' for text in row)
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return f'<table style="margin-left:0">{"".join(lines)}</table>'


def _graph(subject: Subject) -> str:
    steps = islice(subject.state.steps.items(), _LISTED)
    described = shorten(", ".join(f"{name}: {step.status}" for name, step in steps), 1000)
    return f"<p>{image(picture(subject), described)}</p>"


def _table(subject: Subject, title: str, entries: Iterable[tuple[str, object]]) -> str:
    listed = list(entries)
    rows = [
        f'<tr style="background:none"><th style="{_CELL}">{escape(name)}</th><td style="{_CELL}">'
        f"{_value(subject, value)}</td></tr>"
        for name, value in listed[:_LISTED]
    ]
    more = f"<p>… and {len(listed) - _LISTED:,} more.</p>" if len(listed) > _LISTED else ""
    table = f'<table style="margin-left:0">{"".join(rows)}</table>'
    return f"<details open><summary>{title}</summary>{table}{more}</details>" if rows else ""


def _value(subject: Subject, value: Any) -> str:
    records = _first_records(value)
    if not records:
        text = escape(subject.preview(value, _VALUE_LENGTH))
        return f'<pre style="margin:0;white-space:pre-wrap">{text}</pre>'
    columns = list(dict.fromkeys(name for record in records for name in record))[:_COLUMNS]
    rows = [columns, *([record.get(name, "") for name in columns] for record in records)]
    width = len({name for record in records for name in record})
    size = f"{len(value):,} rows, {width:,} columns"
    is_whole = len(records) == len(value) and width == len(columns)
    table = rows_table((subject.preview(cell, _CELL_LENGTH) for cell in row) for row in rows)
    return table if is_whole else f"{table}<small>The start of {size}.</small>"


def _first_records(value: Any) -> list[Any]:
    if frames.is_frame(value):
        with contextlib.suppress(Invalid):  # Two columns of one name.
            return frames.as_records(value, _ROWS)
    first = value[:_ROWS] if type(value) is list else []
    return first if all(type(record) is dict and record for record in first) else []
