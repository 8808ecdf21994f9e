"""A gate's content as text to edit, and the edits as values again."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.events.values import Gate
from agentic_nb.spec.inputs import Input
from agentic_nb.spec.table_edits import column_of, columns_of, is_table, kind_of_cell
from agentic_nb.spec.text import to_text
from agentic_nb.spec.value_types import TYPES, with_article
from agentic_nb.views.subject import Subject
from agentic_nb.views.wire import CellEdit

_LONGEST_DRAFT = 200_000


def draft_of(subject: Subject, gate: Gate, name: str) -> str | None:
    """None unless the value would come back from its text unchanged: no frame, and no secret."""
    value = gate.content[name]
    if isinstance(value, list) and len(value) > _LONGEST_DRAFT:
        return None
    try:
        if not gate.editable or json.loads(json.dumps(value, allow_nan=False)) != value:
            return None
    except (TypeError, ValueError):
        return None
    text = to_text(value, indent=2)
    return text if len(text) <= _LONGEST_DRAFT and subject.text(text) == text else None


def parse_edits(subject: Subject, gate: Gate, texts: Mapping[str, str]) -> dict[str, Any]:
    edits = {}
    for name, text in texts.items():
        draft = draft_of(subject, gate, name) if name in gate.content else None
        if draft is None:
            raise Invalid(f'"{name}" can\'t be edited here.')
        try:
            if text != draft:
                edits[name] = text if isinstance(gate.content[name], str) else json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f'"{name}" is not valid JSON: {error}.') from None
    return edits


def grid_of(gate: Gate, name: str) -> dict[str, list[str]] | None:
    """For a table whose cells can be corrected: the choices of each column that has some."""
    table = gate.content[name]
    if not (gate.editable and is_table(table) and len(table)):
        return None
    return {column: list(map(to_text, choices)) for column, choices in gate.choices.items()}


def earlier_cells(subject: Subject, gate: Gate) -> list[CellEdit]:
    return [
        CellEdit(table=table, row=row, column=subject.text(column), text=_typed(value))
        for table, row, column, value in gate.earlier
    ]


def _typed(value: Any) -> str:
    return "" if value is None else to_text(value)


def parse_cells(subject: Subject, gate: Gate, cells: Sequence[CellEdit]) -> dict[str, Any]:
    edits: defaultdict[str, dict[tuple[int, Any], Any]] = defaultdict(dict)

    @cache
    def column(table: str, shown: str) -> tuple[Any, list[Any]]:
        if table in gate.content and grid_of(gate, table) is not None:
            for name in columns_of(gate.content[table]):
                if subject.text(name) == shown:
                    return name, column_of(gate.content[table], name)
        raise Invalid(f'The column "{shown}" can\'t be corrected.', "Undo that correction.")

    for cell in cells:
        name, values = column(cell.table, cell.column)
        place = f'"{cell.column}" in row {cell.row}'
        if cell.row >= len(values) or subject.text(old := values[cell.row]) != to_text(old, 2):
            raise Invalid(f"{place} can't be corrected here.", "Undo that correction.")
        kind = kind_of_cell(values, cell.row)
        value = _cell_value(cell.text, kind, gate.choices.get(name, ()), place)
        edits[cell.table][cell.row, name] = value
    return dict(edits)


def _cell_value(text: str, kind: str, choices: tuple[Any, ...], place: str) -> Any:
    by_text = {to_text(choice): choice for choice in choices}
    if text in by_text or not text:
        return by_text.get(text)
    if kind not in TYPES:
        raise Invalid(f"{place} is {with_article(kind)}, which can't be typed.", "Undo that.")
    try:
        return Input(kind).convert(text)
    except Invalid as fault:
        raise Invalid(f"{place} {fault.message}", fault.remedy) from None
