"""An SQLite file of ours: opened in WAL mode, checked for its format, and with plain errors."""

import contextlib
import sqlite3
import threading
import time
import weakref
from pathlib import Path
from types import TracebackType

from agentic_nb.errors import Problem
from agentic_nb.store.base import StoreError

_PATIENCE_SECONDS = 30
_REMEDIES = {
    sqlite3.SQLITE_FULL: "Free some disk space",
    sqlite3.SQLITE_IOERR: "Check that the disk has space",
    sqlite3.SQLITE_BUSY: "Close the program that is holding it",
    **dict.fromkeys(
        (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR),
        "It is damaged. To start a new one, move it aside with its -wal and -shm files",
    ),
}


def _make_home(home: Path) -> None:
    if not home.is_dir():
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / ".gitignore").write_text("*\n")


class Database:
    """As a context, it is one transaction, by one thread at a time."""

    def __init__(self, path: Path, tables: str, version: int, otherwise: str = "") -> None:
        self._or_else = f", or set AGENTIC_HOME to another folder. {otherwise}".strip()
        self.path = path
        self._version = version
        self._lock = threading.RLock()  # SQLite makes a busy thread sleep. This hands over at once.
        try:
            _make_home(path.parent)
            with contextlib.suppress(FileExistsError):
                path.touch(mode=0o600, exist_ok=False)
            self._connection = sqlite3.connect(
                path, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            self.close = weakref.finalize(self, self._connection.close)
            if self.check_version() == 0:
                self._create(tables)
            self._connection.execute("PRAGMA synchronous = NORMAL")
        except (sqlite3.Error, OSError) as error:
            raise self.failure(error) from None

    def check_version(self) -> int:
        with self as connection:
            [(version,)] = connection.execute("PRAGMA user_version")
        if version > self._version:
            message = f"{self.path} has format {version}, from a newer agentic_nb than this."
            raise StoreError(Problem(message, f"Upgrade{self._or_else}"))
        return int(version)

    def _create(self, tables: str) -> None:
        script = (
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE;"
            f"{tables}; PRAGMA user_version = {self._version}; COMMIT"
        )
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            try:
                self._connection.executescript(script)
                return
            except sqlite3.OperationalError as error:
                # Changing to WAL doesn't wait for another process that is doing the same.
                if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def __enter__(self) -> sqlite3.Connection:
        """One statement commits by itself. Several that write need a BEGIN IMMEDIATE."""
        self._lock.acquire()
        return self._connection

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        try:
            if self._connection.in_transaction:
                self._connection.__exit__(kind, error, traceback)  # type: ignore[arg-type]
        except sqlite3.Error as refusal:
            error = refusal
        finally:
            self._lock.release()
        if isinstance(error, sqlite3.Error | OSError):
            raise self.failure(error) from None

    def failure(self, error: Exception) -> StoreError:
        is_of_access = isinstance(error, OSError)
        code = 0 if is_of_access else getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
        remedy = _REMEDIES.get(code & 0xFF, "Make its folder writable") + self._or_else
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        return StoreError(Problem(f"{self.path} can't be used: {reason}.", remedy))
