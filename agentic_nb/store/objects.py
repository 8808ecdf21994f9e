"""The user's own pydantic models, dataclasses, named tuples and enums, taken apart and rebuilt.

A class is only ever looked up, among the user's modules that are loaded already. Rebuilding calls
neither its constructor nor its validators.
"""

import dataclasses
import sys
from abc import ABC
from enum import Enum
from typing import Any, Generic

from pydantic import BaseModel

from agentic_nb.spec.text import fields_of
from agentic_nb.store.code import is_own

_PLAIN_BASES = (object, ABC, Generic, BaseModel)


def dismantle(value: Any) -> list[Any] | None:
    """None if it has any state beside its fields."""
    kind = type(value)
    place = f"{kind.__module__}:{kind.__qualname__}"
    if _class_at(place) is not kind:
        return None
    if isinstance(value, Enum):
        return [place, value.value, value.name] if value.name in kind.__members__ else None
    names, fields = _field_names(kind), fields_of(value)
    if names is None or fields is None or list(fields) != names:
        return None
    if getattr(value, "__dict__", {}).keys() - fields.keys():
        return None
    return [place, dict(fields), sorted(getattr(value, "__pydantic_fields_set__", ()))]


def rebuild(place: str, content: Any, detail: Any) -> Any:
    """Raises `LookupError` unless the class is here, and as it was."""
    kind: Any = _class_at(place)
    if kind and issubclass(kind, Enum):
        return kind.__members__[detail]
    if not kind or _field_names(kind) != list(content):
        raise LookupError(place)
    if issubclass(kind, tuple):
        return tuple.__new__(kind, content.values())
    built = object.__new__(kind)
    if issubclass(kind, BaseModel):
        extra: Any = {} if kind.model_config.get("extra") == "allow" else None
        state = {"__dict__": content, "__pydantic_fields_set__": set(detail)}
        BaseModel.__setstate__(
            built, state | {"__pydantic_extra__": extra, "__pydantic_private__": None}
        )
    else:
        for name, field in content.items():
            object.__setattr__(built, name, field)
    return built


def _class_at(place: str) -> type | None:
    module, _, name = place.partition(":")
    found: Any = sys.modules.get(module)
    for part in name.split("."):
        found = getattr(found, "__dict__", {}).get(part)
    return found if isinstance(found, type) and is_own(found) else None


def _field_names(kind: Any) -> list[str] | None:
    is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    plain = (*_PLAIN_BASES, tuple) if is_named_tuple else _PLAIN_BASES
    if hasattr(kind, "__del__") or not all(base in plain or is_own(base) for base in kind.__mro__):
        return None
    if issubclass(kind, BaseModel):
        return None if kind.__private_attributes__ else list(kind.model_fields)
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(kind._fields) if is_named_tuple else None
