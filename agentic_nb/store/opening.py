"""The store that the settings name. It stays open between runs."""

import os
from pathlib import Path

from agentic_nb.settings.schema import Values
from agentic_nb.store.base import Store
from agentic_nb.store.memory import MemoryStore
from agentic_nb.store.sqlite import SqliteStore

_memory = MemoryStore()
_of_replays = MemoryStore()
_last_opened: tuple[object, SqliteStore] | None = None


def open_store(values: Values, is_offline: bool = False) -> Store:
    """A replay that makes no call has nothing worth keeping, and leaves the user's store alone."""
    global _last_opened
    if is_offline or (values.replay and not values.live_on_miss):
        return _of_replays
    if values.store == "memory":
        return _memory
    path = Path(values.home).expanduser().resolve() / "runs.sqlite"
    opened = _last_opened
    if opened and opened[0] == _identity(path):
        opened[1].database.check_version()  # A newer program may have been here since.
        return opened[1]
    store = SqliteStore(path)
    _last_opened = _identity(path), store
    return store


def _identity(path: Path) -> object:
    """It changes if the file is deleted or replaced, and in a forked process."""
    try:
        return path, path.stat().st_ino, os.getpid()
    except OSError:
        return object()
