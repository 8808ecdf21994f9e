"""Tells whether a run's process lives, by a file lock, which the system lifts when it dies.

SQLite takes the lock: it does so on every system, and a forked worker doesn't inherit it.
"""

import contextlib
import os
import sqlite3
from pathlib import Path


class Owner:
    def __init__(self, folder: Path) -> None:
        self.name = os.urandom(8).hex()
        self._path = folder / self.name
        self._lock = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        self._lock.execute("PRAGMA journal_mode = OFF")
        self._lock.execute("BEGIN EXCLUSIVE")

    def release(self) -> None:
        self._lock.close()
        with contextlib.suppress(OSError):
            self._path.unlink()


def is_alive(folder: Path, name: str | None) -> bool:
    if name is None or not (folder / name).exists():
        return False
    address = f"{(folder / name).as_uri()}?mode=ro"
    try:
        with contextlib.closing(sqlite3.connect(address, timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.OperationalError as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
