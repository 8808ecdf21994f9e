"""Short-lived notes that all who share a store go by: breakers, and counts against limits."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from time import monotonic
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_NOTES = 50_000


class Board(Protocol):
    """A note is a dataclass whose fields all have defaults. Safe from any thread."""

    is_remote: bool

    def now(self) -> float:
        """The same clock for all who share it."""

    def read(self, name: str, kind: type[T]) -> T:
        """It may be a moment old."""

    def edit(self, name: str, kind: type[T], change: Callable[[T], R]) -> R:
        """Nobody else's edit comes in between. `change` may be called more than once."""


class LocalBoard:
    """For one process."""

    is_remote = False

    def __init__(self) -> None:
        self._notes: OrderedDict[str, Any] = OrderedDict()
        self._lock = threading.Lock()

    def now(self) -> float:
        return monotonic()

    def read(self, name: str, kind: type[T]) -> T:
        return self._notes.get(name) or self.edit(name, kind, lambda note: note)

    def edit(self, name: str, kind: type[T], change: Callable[[T], R]) -> R:
        with self._lock:
            note = self._notes[name] = self._notes.pop(name, None) or kind()
            if len(self._notes) > _MOST_NOTES:
                self._notes.popitem(last=False)
            return change(note)
