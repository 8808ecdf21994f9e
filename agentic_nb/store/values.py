"""One run's values on their way into the store and out. None of them takes a secret along."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from agentic_nb.events.values import Outcome
from agentic_nb.spec.text import fields_of, map_text, shorten, to_data, to_json
from agentic_nb.store.base import StoreError
from agentic_nb.store.encoding import to_bytes
from agentic_nb.store.packing import (
    HOLDS_A_SECRET,
    TAG,
    Inexact,
    Measurer,
    Packer,
    TooLarge,
    unpack,
)
from agentic_nb.threads import start_in_thread

SMALL_BYTES = 20_000  # Up to this a value is packed on the event loop, and lies in its event.

_VIEW_ENTRIES = 200
_PREVIEW_ENTRIES = 10
_PREVIEW_CHARACTERS = 2000
_LARGE, _VIEW = "large", "view"


class Unpacked(NamedTuple):
    value: Any  # If there is a `loss`, it is only for looking at.
    loss: str | None = None


class Secrets(Protocol):
    has_secrets: bool

    def __call__(self, text: str) -> str: ...


class LargeValues(Protocol):
    def put_value(self, run: str, data: bytes) -> str: ...

    def value(self, name: str) -> bytes: ...


class Values:
    def __init__(self, store: LargeValues, run: str, redact: Secrets, most_mb: float) -> None:
        self.run = run
        self._store = store
        self._redact = redact
        self._most_mb = most_mb

    def pack_small(self, value: Any) -> Any:
        """Raises `TooLarge` unless that is quick."""
        if value is None or (type(value) is int and abs(value) < 2**63):
            data = value
        else:
            try:
                data = Packer(SMALL_BYTES, self._has_secret).pack(value)
            except Exception:
                raise TooLarge from None  # Describing it instead runs the user's code.
        if self._redact.has_secrets and self._has_secret(to_bytes(data)):
            raise TooLarge
        return data

    async def pack(self, value: Any) -> Any:
        try:
            return self.pack_small(value)
        except TooLarge:
            return await start_in_thread(lambda: self.pack_any(value)).result()

    def pack_any(self, value: Any, is_inline: bool = False) -> Any:
        """Blocks. What would not come back exactly is kept as a view of it, with the reason."""
        room = int(self._most_mb * 2**20)
        try:
            data = Packer(room, self._has_secret).pack(value)
            if self._has_secret(text := to_bytes(data)):
                raise Inexact(HOLDS_A_SECRET)
        except TooLarge:
            loss = f"it is over {self._most_mb:g} MB (AGENTIC_STORE_VALUE_MB)"
            return {TAG: [_VIEW, loss, self._stand_in(value)]}
        except Exception as error:  # Another step may be changing it.
            loss = str(error) if isinstance(error, Inexact) else "it could not be read"
            data = {TAG: [_VIEW, loss, self._view(value, room)]}
            text = to_bytes(data)
        if is_inline or len(text) <= SMALL_BYTES:
            return data
        return {TAG: [_LARGE, self._store.put_value(self.run, text), loss_of(data)]}

    def unpack(self, data: Any) -> Unpacked:
        try:
            match self.whole(data):
                case {"$": ["view", loss, view]}:
                    return Unpacked(view, str(loss))
                case whole:
                    absent: list[str] = []
                    value = unpack(whole, absent)
                    loss = absent and f"the class {absent[0]} is not here as it was"
                    return Unpacked(value, loss or None)
        except StoreError:
            raise
        except Exception as error:  # A library may be missing, and a record may hold anything.
            return Unpacked(None, f"it can't be read here ({shorten(str(error), 200)})")

    def whole(self, data: Any) -> Any:
        """Still packed, but with a large value in place of its name."""
        return json.loads(self.text_of(data)) if is_large(data) else data

    def text_of(self, data: Any) -> bytes:
        return self._store.value(data[TAG][1]) if is_large(data) else to_bytes(data)

    def preview(self, value: Any, characters: int = _PREVIEW_CHARACTERS) -> Any:
        try:
            data = to_data(value, _PREVIEW_ENTRIES)
            return map_text(data, lambda text: shorten(self._redact(text), characters))
        except Exception:  # Users' objects can raise anything when they are looked at.
            return f"a {type(value).__name__}"

    def _view(self, value: Any, room: int) -> Any:
        """Whole if there is room, since a person may decide on it and a client may use it."""
        try:
            view = map_text(to_data(value, _entries_to_view(value, room)), self._redact)
            return view if len(to_bytes(view)) < room else self._stand_in(value)
        except Exception:
            return self._stand_in(value)

    def _stand_in(self, value: Any) -> Any:
        """A dict keeps those fields that are small."""
        if type(value) is dict and len(value) <= _VIEW_ENTRIES:
            return {self.preview(str(k)): self._field(v) for k, v in list(value.items())}
        return self._beginning(value)

    def _field(self, value: Any) -> Any:
        try:
            self.pack_small(value)
        except TooLarge:
            return self._beginning(value)
        return to_data(value)

    def _beginning(self, value: Any) -> str:
        """Text that nobody could take for the value."""
        return f"Not stored. It began: {shorten(to_json(self.preview(value)), _PREVIEW_CHARACTERS)}"

    def _has_secret(self, data: bytes) -> bool:
        text = data.decode(errors="ignore") if self._redact.has_secrets else ""
        return self._redact(text) != text


def _entries_to_view(value: Any, room: int) -> int | None:
    try:
        Measurer(room, lambda data: False).pack(value)
    except (TooLarge, Inexact):
        return _VIEW_ENTRIES
    return None


def withheld(reason: str, shown: Any = "[redacted]") -> Any:
    return {TAG: [_VIEW, reason, shown]}


def loss_of(data: Any) -> str | None:
    """Why packed data would not come back exactly, told without reading it."""
    match data:
        case {"$": ["large", _, loss] | ["view", loss, _]}:
            return loss and str(loss)
    return None


def is_large(data: Any) -> bool:
    match data:
        case {"$": ["large", str(), _]}:
            return True
    return False


def outputs_to_pack(outcome: Outcome) -> Mapping[str, Any] | list[str]:
    """Only their names, where they are just the result's fields."""
    outputs, fields = outcome.outputs or {}, fields_of(outcome.result) or {}
    are_fields = all(type(n) is str and fields.get(n, fields) is v for n, v in outputs.items())
    return list(outputs) if are_fields else dict(outputs)
