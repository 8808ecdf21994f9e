"""Values as JSON data that comes back exactly, types included. Unpacking runs none of it as code.

What JSON has no form for is `{"$": [name, *parts]}`.
"""

import math
from base64 import b64decode, b64encode
from collections import Counter, OrderedDict
from collections.abc import Callable, Set
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from agentic_nb.spec import frames
from agentic_nb.spec.text import fields_of
from agentic_nb.store import arrays, objects

TAG = "$"
HOLDS_A_SECRET = "it holds a secret"

_TEXT = frozenset({str})
_DEEPEST = 100
_LONGEST_SPAN = 10_000_000
_OVERHEAD = 8  # Bytes, for each value.
_CLOCK = ("hour", "minute", "second", "microsecond", "tzinfo")

# For each type: its name, how to take one apart, and how to build it from those parts.
_FORMS: dict[type, tuple[str, Callable[[Any], Any], Callable[..., Any]]] = {
    tuple: ("tuple", list, lambda *entries: entries),
    set: ("set", list, lambda *entries: set(entries)),
    frozenset: ("frozenset", list, lambda *entries: frozenset(entries)),
    dict: ("dict", dict.items, lambda *pairs: dict(pairs)),
    Counter: ("counter", Counter.items, lambda *pairs: Counter(dict(pairs))),
    OrderedDict: ("ordered", OrderedDict.items, lambda *pairs: OrderedDict(pairs)),
    range: ("range", lambda v: [v.start, v.stop, v.step], range),
    int: ("int", lambda v: [hex(v)], lambda text: int(text, 16)),
    float: ("float", lambda v: [str(v)], float),
    complex: ("complex", lambda v: [v.real, v.imag], complex),
    Decimal: ("decimal", lambda v: [str(v)], Decimal),
    UUID: ("uuid", lambda v: [str(v)], UUID),
    type(Path()): ("path", lambda v: [str(v)], Path),
    date: ("date", lambda v: [v.isoformat()], date.fromisoformat),
    time: (
        "time",
        lambda v: [v.fold, *(getattr(v, name) for name in _CLOCK)],
        lambda fold, *clock: time(*clock, fold=fold),
    ),
    datetime: ("datetime", lambda v: [v.date(), v.timetz()], datetime.combine),
    timedelta: ("span", lambda v: [v.days, v.seconds, v.microseconds], timedelta),
    timezone: ("offset", lambda v: v.__getinitargs__(), timezone),
    ZoneInfo: ("zone", lambda v: [v.key], ZoneInfo),
}
_BUILDERS = {name: build for name, _, build in _FORMS.values()} | {"bytes": b64decode}


class TooLarge(Exception):
    pass


class Inexact(Exception):
    """Its message is why the value would not come back as it is."""


class Packer:
    def __init__(self, room: int, has_secret: Callable[[bytes], bool]) -> None:
        """`room` is about how many bytes may be packed. `has_secret` is for binary data."""
        self._room = room
        self._has_secret = has_secret

    def pack(self, value: Any, depth: int = 0) -> Any:
        kind = type(value)
        self._room -= _OVERHEAD + len(value) if kind is str else _OVERHEAD
        if self._room < 0:
            raise TooLarge
        if kind is str or kind is bool or value is None:
            return value
        if (kind is int and value.bit_length() < 2000) or (kind is float and math.isfinite(value)):
            return value
        if depth > _DEEPEST:
            raise Inexact(f"it contains itself, or nests over {_DEEPEST} levels deep")
        depth += 1
        if kind is list:
            return [self.pack(entry, depth) for entry in value]
        if kind is dict and TAG not in value and _TEXT.issuperset(map(type, value)):
            self._room -= sum(map(len, value))
            return {key: self.pack(entry, depth) for key, entry in value.items()}
        if kind is arrays.Cells:
            return [self.pack(cell, depth) for chunk in value.chunks() for cell in chunk]
        name, parts = self._dismantle(value)
        return {TAG: [name, *(self.pack(part, depth) for part in parts)]}

    def _dismantle(self, value: Any) -> tuple[str, Any]:
        kind = type(value)
        if kind in _FORMS:
            return _FORMS[kind][0], _FORMS[kind][1](value)
        if kind is bytes:
            self._require(len(value))
            if self._has_secret(value):
                raise Inexact(HOLDS_A_SECRET)
            return "bytes", [b64encode(value).decode()]
        self._require(arrays.least_bytes(value))
        if arrays.is_array(value) and value.dtype.kind not in "OVT":
            self._require(value.nbytes)
            if value.dtype.kind == "U" and self._has_secret(" ".join(value.flat).encode()):
                raise Inexact(HOLDS_A_SECRET)
            return "array", [value.dtype.str, value.shape, value.tobytes()]
        if arrays.is_polars(value) and (data := arrays.polars_bytes(value)):
            return "polars", [data, frames.is_frame(value)]
        if found := arrays.dismantle(value):
            return found
        if parts := objects.dismantle(value):
            return "own", parts
        raise Inexact(f"a value of type {kind.__name__} would not come back as one")

    def _require(self, size: int) -> None:
        if size > self._room:
            raise TooLarge


class Measurer(Packer):
    """Only finds out whether a value's JSON view would be too large."""

    def _dismantle(self, value: Any) -> tuple[str, Any]:
        try:
            return super()._dismantle(value)
        except Inexact:
            is_listed = isinstance(value, list | tuple | Set)
            return "", value if is_listed else (fields_of(value) or {}).items()


def unpack(data: Any, absent: list[str]) -> Any:
    """An object whose class is not here comes back as its fields, and is named in `absent`."""
    if type(data) is list:
        return [unpack(entry, absent) for entry in data]
    if type(data) is not dict:
        return data
    if TAG not in data:
        return {key: unpack(entry, absent) for key, entry in data.items()}
    name, *parts = unpack(data[TAG], absent)
    if name == "own":
        try:
            return objects.rebuild(*parts)
        except LookupError:
            absent.append(parts[0])
            return parts[1]
    built = _BUILDERS[name](*parts) if name in _BUILDERS else arrays.rebuild(name, parts)
    if _is_hollow(name, built):
        raise ValueError(f"it spans over {_LONGEST_SPAN:,} entries")
    return built


def _is_hollow(name: str, built: Any) -> bool:
    """Whether a few bytes stand for more than anyone could go through."""
    if name in ("array", "objects"):
        return not built.size and math.prod(filter(None, built.shape)) > _LONGEST_SPAN
    return name in ("range", "range_index") and len(built) > _LONGEST_SPAN
