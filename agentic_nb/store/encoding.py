"""Events as JSON, and back. Of an outcome's values, only their packed form is written."""

import dataclasses
import json
import math
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any, get_args

from pydantic import TypeAdapter

from agentic_nb.events.kinds import Event

_KINDS = {kind.__name__: kind for kind in get_args(Event)}
_LIVE = {
    "Outcome": ("result", "outputs", "make_table", "salvage", "inner"),
    "Gate": ("content", "choices"),
}


def to_bytes(data: Any) -> bytes:
    return _dumps(data).encode()


def encode(events: Sequence[Event]) -> bytes:
    return to_bytes([(type(event).__name__, event) for event in events])


def decode(batch: bytes) -> list[Event]:
    return [_reader(name)(fields) for name, fields in json.loads(batch)]


def encode_one(event: Event) -> str:
    return _dumps((type(event).__name__, event))


def decode_one(line: str) -> Event:
    """For what may be forged. We write no number that is not finite."""
    name, fields = _decode_strictly(line)
    return _reader(name)(fields)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


_decode_strictly = json.JSONDecoder(parse_float=_finite, parse_constant=_finite).decode


def as_fields(value: Any) -> Any:
    """Without those that have their defaults, which are most."""
    if type(value) is datetime:
        return value.isoformat()
    kind: type = type(value)
    return {
        name: field
        for name, default in _defaults(kind)
        if (field := getattr(value, name)) is not default
    }


_dumps = json.JSONEncoder(default=as_fields, separators=(",", ":"), check_circular=False).encode


@cache
def _defaults(kind: type) -> list[tuple[str, Any]]:
    live = _LIVE.get(kind.__name__, ())
    return [(f.name, f.default) for f in dataclasses.fields(kind) if f.name not in live]


@cache
def _reader(name: str) -> Callable[[Any], Event]:
    adapter: TypeAdapter[Event] = TypeAdapter(_KINDS[name])
    return adapter.validate_python
