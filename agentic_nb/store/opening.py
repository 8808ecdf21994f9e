"""The store that the settings name. It stays open between runs."""

import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.settings.schema import Values
from agentic_nb.store.base import Store
from agentic_nb.store.board import Board, LocalBoard
from agentic_nb.store.memory import MemoryStore
from agentic_nb.store.sqlite import SqliteStore

if TYPE_CHECKING:
    from agentic_nb.store.redis.store import RedisStore

_board = LocalBoard()
_memory = MemoryStore()
_of_replays = MemoryStore()
_opened: dict[object, SqliteStore] = {}  # Jupyter's server looks into several folders by turns.
_KEPT_OPEN = 8
_opening = threading.Lock()


def open_store(values: Values, is_offline: bool = False) -> Store:
    """A replay that makes no call has nothing worth keeping, and leaves the user's store alone."""
    if is_offline or (values.replay and not values.live_on_miss):
        return _of_replays
    if values.has_redis:
        (shared := redis_store(values)).check_format()
        return shared
    if values.store_expiry_days:
        message = "AGENTIC_STORE_EXPIRY_DAYS is for a Redis store."
        raise WorkflowError(Problem(message, "Unset it, and use `prune --older-than`."))
    if values.store == "memory":
        return _memory
    path = _file(values)
    if store := _opened.get(_identity(path)):
        store.database.check_version()  # A newer program may have been here since.
        return store
    store = SqliteStore(path)
    with _opening:
        for old in list(_opened)[: -_KEPT_OPEN + 1]:
            del _opened[old]
        return _opened.setdefault(_identity(path), store)


def store_to_read(values: Values) -> Store:
    """It makes none where there is none."""
    return (
        open_store(values) if values.store != "sqlite" or _file(values).exists() else MemoryStore()
    )


def open_board(values: Values) -> Board:
    is_shared = values.has_redis and not (values.replay and not values.live_on_miss)
    return redis_store(values).board if is_shared else _board


def redis_store(values: Values) -> "RedisStore":
    with _opening:
        return _connected(values.store, values.store_expiry_days, os.getpid())


@lru_cache(maxsize=_KEPT_OPEN)
def _connected(url: str, expiry_days: float | None, process: int) -> "RedisStore":
    from agentic_nb.store.redis.store import RedisStore

    return RedisStore(url, expiry_days)


def _file(values: Values) -> Path:
    return values.home_folder / "runs.sqlite"


def _identity(path: Path) -> object:
    """It changes if the file is deleted or replaced, and in a forked process."""
    try:
        return path, path.stat().st_ino, os.getpid()
    except OSError:
        return object()
