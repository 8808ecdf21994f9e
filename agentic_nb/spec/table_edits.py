"""Corrections to the cells of a table, which is a DataFrame or a list of dicts."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

from agentic_nb.errors import Invalid, suggest
from agentic_nb.spec import frames
from agentic_nb.spec.text import to_data, to_json
from agentic_nb.spec.value_types import TYPES, is_among, type_of, with_article

Cells = Mapping[tuple[int, Any], Any]  # By a row's position and a column's name.

_SIMPLE = ("string", "boolean", "integer", "number")


def is_table(value: Any) -> bool:
    return frames.is_frame(value) or (isinstance(value, list) and TYPES["table"](value))


def are_cells(edit: Any) -> bool:
    return isinstance(edit, Mapping) and all(
        isinstance(key, tuple) and len(key) == 2 and isinstance(key[0], Integral) for key in edit
    )


def columns_of(table: Any) -> list[Any]:
    if frames.is_frame(table):
        return list(table.columns)
    return list(dict.fromkeys(name for row in table for name in row))


def column_of(table: Any, name: Any) -> list[Any]:
    return frames.as_list(table[name]) if frames.is_frame(table) else [r.get(name) for r in table]


def kind_of_cell(column: list[Any], row: int) -> str:
    """That of its value or, for a null, of the first value in its column."""
    value = column[row]
    return type_of(next((v for v in column if v is not None), "") if value is None else value)


def with_cells(table: Any, cells: Cells, choices: Mapping[str, tuple[Any, ...]]) -> Any:
    """A new table. The columns or rows that have no correction are shared with the old one."""
    by_column: defaultdict[Any, dict[int, Any]] = defaultdict(dict)
    for (row, name), value in cells.items():
        by_column[name][row] = value
    known, corrected = columns_of(table), {}
    for name, values in by_column.items():
        if name not in known:
            raise Invalid(f'The table has no column "{name}" to correct.', suggest(name, known))
        column = column_of(table, name)
        checked = {
            r: _checked(column, r, name, v, choices.get(name, ())) for r, v in values.items()
        }
        corrected[name] = [checked.get(row, old) for row, old in enumerate(column)]
    if frames.is_frame(table):
        return frames.with_corrected(table, corrected)
    rows = list(table)
    for row, name in cells:
        rows[row] = {**rows[row], name: corrected[name][row]}
    return rows


def check_choices(
    name: str, table: Any, columns: Collection[str], choices: Mapping[str, tuple[Any, ...]]
) -> None:
    """For a table that was replaced whole."""
    if columns and not is_table(table):
        raise Invalid(f'"{name}" must stay a table.')
    for each in (each for each in columns if each in columns_of(table)):
        for row, value in enumerate(column := column_of(table, each)):
            _checked(column, row, each, frames.or_none(value), choices[each])


def changed_cells(before: Any, after: Any) -> list[dict[str, Any]]:
    """There are none where rows were added or removed."""
    known = set(columns_of(before)) if len(before) == len(after) else ()
    return [
        {"row": row, "column": name, "before": old, "after": new}
        for name in columns_of(after)
        if name in known
        for row, (old, new) in enumerate(
            zip(column_of(before, name), column_of(after, name), strict=True)
        )
        if old is not new and to_data(old) != to_data(new)  # A cell may hold an array.
    ]


def corrected_rows(before: Any, after: Any) -> Any:
    """A frame of the rows that differ, each with what its corrected columns held before."""
    if len(before) != len(after):
        raise Invalid("has a table whose rows were added or removed, so they can't be matched.")
    cells = changed_cells(before, after)
    changed = {name: column_of(before, name) for name in dict.fromkeys(c["column"] for c in cells)}
    rows = sorted({cell["row"] for cell in cells})
    earlier = {f"{name}_before": [old[row] for row in rows] for name, old in changed.items()}
    if frames.is_frame(after):
        return frames.with_columns(getattr(after, "iloc", after)[rows], earlier)
    kept = {name: [after[row].get(name) for row in rows] for name in columns_of(after)}
    return frames.new_frame({"row": rows} | kept | earlier)


def _checked(column: list[Any], row: int, name: Any, value: Any, choices: tuple[Any, ...]) -> Any:
    place = f'"{name}" in row {row}'
    if not 0 <= row < len(column):
        raise Invalid(f"There is no {place}.", f"The table has {len(column):,} rows, from 0.")
    if value is None:
        return None
    if choices and not is_among(value, choices):
        raise Invalid(f"{place} can't be {to_json(value)}.", suggest(value, choices))
    kind = kind_of_cell(column, row)
    if not choices and not (TYPES[kind](value) if kind in _SIMPLE else _is_like(value, column)):
        raise Invalid(f"{place} must stay {with_article(kind)}.")
    return float(value) if kind == "number" and type(value) is int else value


def _is_like(value: Any, column: list[Any]) -> bool:
    """A `datetime` may stand among pandas' timestamps, which are a kind of it."""
    kinds = {type(cell) for cell in column if cell is not None}
    return any(isinstance(value, kind) or issubclass(kind, type(value)) for kind in kinds)
