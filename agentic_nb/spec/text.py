"""Any value as JSON data or as text."""

import dataclasses
import json
import math
from collections.abc import Callable, Mapping, Sequence, Set
from itertools import islice
from typing import Any

from pydantic import BaseModel

from agentic_nb.spec import frames

LEFT_OUT = "characters left out …]"

SCALARS = frozenset({str, int, float, bool, type(None)})
_READABLE_CHARACTERS = 2_000_000
_PREVIEW_DEPTH = 4
_COMPARED_LINES = 1000
_SHOWN_LINES = 6
_LINE_CHARACTERS = 150
_WITHOUT_FIELDS = frozenset({type(None), bool, int, float, str, list})


def fields_of(value: Any) -> Mapping[Any, Any] | None:
    """A mapping itself, or the fields of a pydantic model, a dataclass or a named tuple."""
    if type(value) in _WITHOUT_FIELDS:
        return None
    if isinstance(value, Mapping):
        return value
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    return None


def to_data(
    value: Any,
    limit: int | None = None,
    spell: Callable[[Any], str] = str,
    _within: tuple[int, ...] = (),
) -> Any:
    """JSON data for any value: all of it, or a preview with `limit` entries of each container.

    `spell` gives the text for an object that has no form in JSON.
    """
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else json.dumps(value)
    if limit is None and type(value) is dict and _is_flat(value):
        return value.copy()
    if frames.or_none(value) is None:
        return None
    if id(value) in _within or (limit is not None and len(_within) >= _PREVIEW_DEPTH):
        return "…"
    within = (*_within, id(value))
    if (fields := fields_of(value)) is not None:
        pairs = list(islice(fields.items(), limit))
        keys = [key if type(key) is str else to_text(key) for key, _ in pairs]
        if len(set(keys)) < len(keys):  # Such as 1 and "1".
            keys = [repr(key) for key, _ in pairs]
        data = {
            key: to_data(v, limit, spell, within) for key, (_, v) in zip(keys, pairs, strict=True)
        }
        return data | {"…": "…"} if len(data) < len(fields) else data
    is_tabular = frames.has_rows(value)
    if is_tabular or isinstance(value, list | tuple | range | Set):
        entries = frames.as_records(value, limit) if is_tabular else islice(value, limit)
        shown = [to_data(entry, limit, spell, within) for entry in entries]
        return [*shown, f"… {len(value) - len(shown):,} more"] if len(shown) < len(value) else shown
    if type(value).__module__ == "numpy":
        return to_data(value.item(), limit, spell, within)
    return value.isoformat() if hasattr(value, "isoformat") else spell(value)


def _is_flat(row: dict[Any, Any]) -> bool:
    """With no Python call for each cell, since a table can have millions."""
    return (
        SCALARS.issuperset(map(type, row.values()))
        and {str}.issuperset(map(type, row))
        and all(map(math.isfinite, filter(float.__instancecheck__, row.values())))
    )


def to_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(to_data(value), ensure_ascii=False, indent=indent)


def json_for_a_file(data: Any, indent: int) -> str:
    """Indented, unless it is too long for anyone to read: that takes five times as long."""
    text = json.dumps(data)
    return text if len(text) > _READABLE_CHARACTERS else json.dumps(data, indent=indent)


def to_text(value: Any, indent: int | None = None, spell: Callable[[Any], str] = str) -> str:
    """How a value reads inside a prompt: text as it is, and anything else as JSON, in full."""
    data = to_data(value, spell=spell)
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False, indent=indent)


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def dollars(amount: float) -> str:
    """A sum that is not zero never reads as zero."""
    if amount == 0 or amount >= 1:
        return f"${amount:,.2f}".removesuffix(".00")
    decimals = 2 - math.floor(math.log10(amount))
    return f"${f'{amount:.{decimals}f}'.rstrip('0'):0<4}"


def quantity(amount: float, unit: str) -> str:
    """Of a budget's `usd`, `tokens` or `calls`."""
    return dollars(amount) if unit == "usd" else f"{amount:,} {unit[: -1 if amount == 1 else None]}"


def without_middle(text: str, length: int, cut_before: int = 0) -> str:
    """Both ends of a long text, since a log's last lines matter as much as its first."""
    if len(text) <= length and not cut_before:
        return text
    half = min(length, len(text)) // 2
    left_out = len(text) - 2 * half + cut_before
    return f"{text[:half]}\n[… {left_out:,} {LEFT_OUT}\n{text[len(text) - half :]}"


def text_changes(before: str, after: str) -> str:
    """The first lines that differ, after - and +. A long line shows only around its change."""
    from difflib import unified_diff

    old, new = before.split("\n"), after.split("\n")
    start = alike(old, new)
    old, new = old[start : start + _COMPARED_LINES], new[start : start + _COMPARED_LINES]
    changed = list(unified_diff(old, new, n=0))[2:]
    sides = {sign: [line[1:] for line in changed if line[0] == sign] for sign in "-+"}
    first, second = (next(iter(lines), "") for lines in sides.values())
    lead = first[: max(0, alike(first, second) - _LINE_CHARACTERS // 3)]
    return "\n".join(
        f"{sign} {shorten(line.replace(lead, '…', bool(lead)), _LINE_CHARACTERS)}"
        for sign, lines in sides.items()
        for line in lines[:_SHOWN_LINES] + ["…"] * (len(lines) > _SHOWN_LINES)
    )


def alike(a: Sequence[str], b: Sequence[str]) -> int:
    """How long a beginning they share."""
    unlike = (n for n, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1])
    return next(unlike, min(len(a), len(b)))


def map_text(data: Any, change: Callable[[str], str]) -> Any:
    """JSON data with `change` applied to each key and value. A number that it changes is text."""
    if isinstance(data, dict):
        return {change(key): map_text(entry, change) for key, entry in data.items()}
    if isinstance(data, list):
        return [map_text(entry, change) for entry in data]
    if data is None or isinstance(data, bool):
        return data
    changed = change(str(data))
    return data if changed == str(data) else changed
