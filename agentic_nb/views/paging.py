"""Shows a value of any size a page at a time. A cell that is cut short opens as a value itself."""

import base64
import io
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from agentic_nb.events.values import Image
from agentic_nb.spec import frames
from agentic_nb.spec.text import fields_of, shorten, to_text
from agentic_nb.views.subject import Subject
from agentic_nb.views.wire import Cell, Page, Place

_PAGE_CHARACTERS = 20_000
_PAGE_ROWS = 10
_CELL_CHARACTERS = 160
_MOST_COLUMNS = 60
_MOST_PARTS_AS_TEXT = 40

Row = Mapping[Any, Any]


def page_of(subject: Subject, label: str, value: Any, place: Place) -> Page:
    """Raises LookupError if the value no longer has that place."""
    for cell in place.inside:
        rows = _rows(value, cell.row - cell.row % _PAGE_ROWS)
        value = _cells(rows[cell.row % _PAGE_ROWS], _columns(rows))[cell.column]
    if image := _as_image(value):
        address = f"data:{image.mime_type};base64,{image.base64}"
        return Page(place=place, label=label, kind="image", total=1, size=1, text=address)
    if not _reads_as_table(value):
        text, size = subject.text(value), _PAGE_CHARACTERS
        part = text[place.offset : place.offset + size]
        return Page(place=place, label=label, kind="text", total=len(text), size=size, text=part)
    if words := place.words.casefold().split():
        found = _rows_with(words, subject, value)
        total, positions = len(found), found[place.offset : place.offset + _PAGE_ROWS]
        rows = [_rows(value, position, 1)[0] for position in positions]
    else:
        total, positions, rows = len(fields_of(value) or value), [], _rows(value, place.offset)
    columns = _columns(rows) if rows else list(getattr(value, "columns", ()))[:_MOST_COLUMNS]
    names = [subject.text(column) for column in columns[:_MOST_COLUMNS]]
    return Page(
        place=place,
        label=label,
        kind="table",
        total=total,
        positions=positions,
        size=_PAGE_ROWS,
        columns=[*names, "other columns"] if len(columns) > _MOST_COLUMNS else names,
        rows=[[_cell(subject, cell) for cell in _cells(row, columns)] for row in rows],
    )


def _is_figure(value: Any) -> bool:
    return type(value).__module__ == "matplotlib.figure" and hasattr(value, "savefig")


def _as_image(value: Any) -> Image | None:
    if _is_figure(value):
        value.savefig(buffer := io.BytesIO(), format="png", bbox_inches="tight")
        return Image("image/png", base64.b64encode(buffer.getvalue()).decode())
    return value if isinstance(value, Image) else None


def _parts(value: Any) -> Any:
    """A container's entries, or None for anything else."""
    if (fields := fields_of(value)) is not None:
        return fields.values()
    is_list = isinstance(value, Sequence | set | frozenset) and not isinstance(value, str | bytes)
    return value if is_list or frames.has_rows(value) else None


def _is_small(value: Any) -> bool:
    """Whether it is a few plain values, told without going through a large one."""
    found = [value]
    for part in found:
        entries = _parts(part)
        if frames.has_rows(part) or _is_figure(part):
            return False
        found += () if entries is None else islice(entries, _MOST_PARTS_AS_TEXT)
        if len(found) > _MOST_PARTS_AS_TEXT:
            return False
    return True


def _reads_as_table(value: Any) -> bool:
    if _parts(value) is None:
        return False
    has_records = isinstance(value, Sequence) and len(value) > 0 and fields_of(value[0]) is not None
    return has_records or not _is_small(value)


def _rows_with(words: list[str], subject: Subject, table: Any) -> list[int]:
    """They are searched as they are shown, or a match could give a secret away."""
    rows = _rows(table, 0, len(table))
    texts = (subject.redact("\n".join(map(to_text, row.values()))).casefold() for row in rows)
    return [position for position, text in enumerate(texts) if all(w in text for w in words)]


def _rows(value: Any, start: int, count: int = _PAGE_ROWS) -> list[Row]:
    stop = start + count
    if (fields := fields_of(value)) is not None:
        return [{"key": key, "value": entry} for key, entry in islice(fields.items(), start, stop)]
    if frames.has_rows(value):
        entries = frames.as_records(getattr(value, "iloc", value)[start:stop])
    else:
        entries = list(
            value[start:stop] if isinstance(value, Sequence) else islice(value, start, stop)
        )
    return [fields_of(entry) or {"value": entry} for entry in entries]


def _columns(rows: list[Row]) -> list[Any]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _cells(row: Row, columns: list[Any]) -> list[Any]:
    cells = [row.get(column, "") for column in columns[:_MOST_COLUMNS]]
    others = {column: row[column] for column in columns[_MOST_COLUMNS:] if column in row}
    return [*cells, others] if len(columns) > _MOST_COLUMNS else cells


def _cell(subject: Subject, value: Any) -> Cell:
    if _is_small(value):
        text = subject.text(to_text(value))
        return Cell(text=shorten(text, _CELL_CHARACTERS), is_cut=len(text) > _CELL_CHARACTERS)
    return Cell(text=" ".join(subject.preview(value, _CELL_CHARACTERS).split()), is_cut=True)
