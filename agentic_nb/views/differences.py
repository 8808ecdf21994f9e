"""Where two pieces of JSON data differ, down to a table's cells, in time linear in their size."""

import json
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from textwrap import indent
from typing import Any, ClassVar

from agentic_nb.spec.text import shorten, text_changes

ABSENT: Any = object()

_SHORT = 60
_TRIED_AS_KEYS = 3  # A table's first columns.

Path = tuple[str, ...]
Pair = tuple[int | None, int | None]


@dataclass(frozen=True, slots=True)
class Change:
    COLUMNS: ClassVar = ("section", "name", "row", "place", "kind", "before", "after")

    section: str
    name: str
    row: int | None  # In the outermost list or table: in B, unless it was removed.
    place: str
    kind: str  # "changed", "added", "removed" or "reordered".
    before: Any
    after: Any

    def as_data(self) -> dict[str, Any]:
        return {column: getattr(self, column) for column in self.COLUMNS}


def changes(section: str, name: str, before: Any, after: Any) -> Iterator[Change]:
    def within(path: Path, row: int | None, old: Any, new: Any) -> Iterator[Change]:
        if isinstance(old, dict) and isinstance(new, dict):
            for key in old | new:
                yield from within((*path, key), row, old.get(key, ABSENT), new.get(key, ABSENT))
        elif isinstance(old, list) and isinstance(new, list):
            yield from between_rows(path, row, old, new)
        elif old is ABSENT or new is ABSENT or _spelt(old) != _spelt(new):
            kind = "added" if old is ABSENT else "removed" if new is ABSENT else "changed"
            sides = (None if side is ABSENT else side for side in (old, new))
            yield Change(section, name, row, ", ".join(path), kind, *sides)

    def between_rows(path: Path, row: int | None, old: Any, new: Any) -> Iterator[Change]:
        texts = list(map(_spelt, old)), list(map(_spelt, new))
        if texts[0] == texts[1]:
            return
        key = _key_column(old, new)
        pairs = _paired_by(key, old, new) if key else _paired(*texts)
        for a, b in pairs:
            if a is None or b is None or texts[0][a] != texts[1][b]:
                sides = ABSENT if a is None else old[a], ABSENT if b is None else new[b]
                number, shown = (a, sides[0]) if b is None else (b, sides[1])
                label = (
                    f"row {number}{f' ({key} {shorten(_spelt(shown[key]), 40)})' if key else ''}"
                )
                yield from within((*path, label), number if row is None else row, *sides)
        kept = [
            a
            for a, b in pairs
            if a is not None and b is not None and (key or texts[0][a] == texts[1][b])
        ]
        if kept != sorted(kept):
            yield Change(section, name, row, ", ".join(path), "reordered", None, None)

    return within((), None, before, after)


def lines_of(name: str, found: Sequence[Change], most: int) -> Iterator[str]:
    """The changes of one value."""
    rows = len(
        {(change.row, change.kind == "removed") for change in found if change.row is not None}
    )
    if not found[0].place:
        yield indent(_line(name, found[0]), "  ")
        found = found[1:]
    else:
        yield f"  {name}{f': {rows:,} rows differ' if rows > 1 else ''}"
    yield from (indent(_line(change.place, change), "    ") for change in found[:most])
    if len(found) > most:
        yield f"    … and {len(found) - most:,} more."


def _line(label: str, change: Change) -> str:
    label, old, new = f"{label}: " if label else "", change.before, change.after
    if change.kind == "reordered":
        return f"{label}the rows are in another order"
    if change.kind != "changed":
        return f"{label}{change.kind} {shorten(_spelt(new if old is None else old), 3 * _SHORT)}"
    if isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > _SHORT:
        return f"{label.rstrip()}\n{indent(text_changes(old, new), '  ')}"
    return f"{label}{shorten(_spelt(old), 2 * _SHORT)} → {shorten(_spelt(new), 2 * _SHORT)}"


def _spelt(value: Any) -> str:
    """Unlike `==`, this tells 1 from true."""
    return json.dumps(value, ensure_ascii=False, sort_keys=True)


def _key_column(old: list[Any], new: list[Any]) -> str | None:
    """One that tells every row from the others, and mostly has the same values on both sides."""
    if min(len(old), len(new)) < 2 or not all(isinstance(row, dict) for row in (*old, *new)):
        return None
    for column in list(old[0])[:_TRIED_AS_KEYS]:
        if all(isinstance(row.get(column), str | int) for row in (*old, *new)):
            before, after = ({row[column] for row in rows} for rows in (old, new))
            is_unique = (len(before), len(after)) == (len(old), len(new))
            if is_unique and 2 * len(before & after) > min(len(old), len(new)):
                return str(column)
    return None


def _paired_by(key: str, old: list[Any], new: list[Any]) -> list[Pair]:
    places = {row[key]: number for number, row in enumerate(old)}
    pairs: list[Pair] = [(places.pop(row[key], None), number) for number, row in enumerate(new)]
    return pairs + [(number, None) for number in places.values()]


def _paired(old: list[str], new: list[str]) -> list[Pair]:
    """By position, unless rows have clearly come or gone. Then equal rows pair first."""
    places: defaultdict[str, deque[int]] = defaultdict(deque)
    for number, text in enumerate(old):
        places[text].append(number)
    matched = {b: places[text].popleft() for b, text in enumerate(new) if places[text]}
    if len(old) == len(new) and (len(places) < len(old) or len(matched) < 2):
        return [(number, number) for number in range(len(new))]
    gone = sorted(number for numbers in places.values() for number in numbers)
    come = [number for number in range(len(new)) if number not in matched]
    rest = zip_longest(gone, come)
    pairs: list[Pair] = [*((a, b) for b, a in matched.items()), *rest]
    return sorted(pairs, key=lambda pair: len(new) if pair[1] is None else pair[1])
