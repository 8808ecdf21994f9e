"""A gate's content with a person's edits, which must keep to its types."""

from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import Invalid, suggest
from agentic_nb.events.values import Gate
from agentic_nb.spec.outputs import Output, faults
from agentic_nb.spec.table_edits import are_cells, check_choices, columns_of, is_table, with_cells
from agentic_nb.spec.value_types import TYPES, type_of, with_article


def with_earlier(gate: Gate, edits: Mapping[str, Any]) -> Mapping[str, Any]:
    """These edits, on top of the corrections that the gate carries."""
    edits = {
        name: {(int(row), column): v for (row, column), v in e.items()} if are_cells(e) else e
        for name, e in edits.items()
    }
    cells: dict[str, Any] = {}
    for table, row, column, value in gate.earlier:
        cells.setdefault(table, {})[row, column] = value
    return cells | {
        name: {**cells[name], **edit} if name in cells and are_cells(edit) else edit
        for name, edit in edits.items()
    }


def edited(declared: Mapping[str, Output], gate: Gate, edits: Mapping[str, Any]) -> dict[str, Any]:
    if edits and not gate.editable:
        raise Invalid("This gate is not editable.", "Give its step `editable: true`.")
    content = dict(gate.content)
    for name, value in edits.items():
        if name not in gate.content:
            raise Invalid(f'This gate shows no "{name}".', suggest(name, gate.content))
        shown, kind = content[name], type_of(content[name])
        if are_cells(value) and is_table(shown):
            value = with_cells(shown, value, gate.choices)
        elif name not in declared and kind in TYPES and not TYPES[kind](value):
            raise Invalid(f'"{name}" must stay {with_article(kind)}.')
        elif is_table(shown):
            check_choices(name, value, gate.choices.keys() & columns_of(shown), gate.choices)
        content[name] = float(value) if isinstance(shown, float) and type(value) is int else value
    if edits and (found := faults(declared, content)):
        raise Invalid(f"{'; '.join(found)}.")
    return content
