"""The default store: one SQLite file, which any number of processes share."""

import contextlib
import dataclasses
import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from agentic_nb.events.kinds import Event, Kept
from agentic_nb.events.status import INTERRUPTED, Status
from agentic_nb.store import encoding
from agentic_nb.store.base import Query, Release, Summary, in_use
from agentic_nb.store.database import Database
from agentic_nb.store.digests import hex_digest
from agentic_nb.store.owners import Owner, is_alive

FORMAT = 1

# A batch's number is its run's number * _SPAN + its own, so a commit writes to no index.
_SPAN = 2**32
_BATCHES_AT_ONCE = 200
_LAST_COMMIT_SECONDS = 0.01  # A run ends just before its last replies are written.
_TABLES = """
    CREATE TABLE IF NOT EXISTS runs (
        number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, id TEXT UNIQUE, workflow TEXT,
        status TEXT, started REAL, ended REAL, calls INTEGER, cost REAL, sample INTEGER
    );
    CREATE INDEX IF NOT EXISTS runs_by_workflow ON runs (workflow);
    CREATE TABLE IF NOT EXISTS batches (number INTEGER PRIMARY KEY, events BLOB);
    CREATE TABLE IF NOT EXISTS large (name TEXT UNIQUE, data BLOB);
    CREATE TABLE IF NOT EXISTS uses (run TEXT, name TEXT, PRIMARY KEY (run, name)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS uses_by_name ON uses (name);
    CREATE TABLE IF NOT EXISTS cache (key TEXT UNIQUE, at REAL, data BLOB);
    CREATE TABLE IF NOT EXISTS answers (run TEXT, key TEXT, events BLOB, UNIQUE (run, key))
"""
_FIELDS = [field.name for field in dataclasses.fields(Summary)]
_SAVE_RUN = (
    f"INSERT INTO runs ({', '.join(_FIELDS)}) VALUES ({', '.join('?' * len(_FIELDS))})"
    " ON CONFLICT (id) DO UPDATE SET"
    " (status, ended, calls, cost, sample) ="
    " (excluded.status, excluded.ended, excluded.calls, excluded.cost, excluded.sample)"
)


class SqliteStore:
    is_durable = True

    def __init__(self, path: Path) -> None:
        self.database = Database(
            path, _TABLES, FORMAT, "With AGENTIC_STORE=memory, none is needed."
        )
        self._locks = path.parent / "running"
        self._next_batch: dict[str, int] = {}  # Of the runs that are claimed here.

    def claim(self, summary: Summary) -> Release:
        with contextlib.ExitStack() as undo:
            with self.database as database:
                self._locks.mkdir(exist_ok=True)
                owner = Owner(self._locks)
                undo.callback(owner.release)
                database.execute("BEGIN IMMEDIATE")
                earlier = _one(database, "SELECT owner FROM runs WHERE id = ?", summary.id)
                if is_alive(self._locks, earlier):
                    raise in_use(summary.id)
                self._forget_owner(earlier)
                database.execute(_SAVE_RUN, dataclasses.astuple(summary))
                database.execute("UPDATE runs SET owner = ? WHERE id = ?", (owner.name, summary.id))
                self._next_batch[summary.id] = _newest_batch(database, summary.id) + 1
            undo.callback(self._next_batch.pop, summary.id)
            return undo.pop_all().close

    def append(
        self, run: str, events: Sequence[Event], cached: Mapping[str, Any], summary: Summary | None
    ) -> None:
        batch = encoding.encode(events)
        with self.database as database:
            if cached or summary:
                database.execute("BEGIN IMMEDIATE")
                now = time.time()
                rows = ((key, now, encoding.to_bytes(data)) for key, data in cached.items())
                database.executemany("INSERT OR REPLACE INTO cache VALUES (?, ?, ?)", rows)
            if summary:
                database.execute(_SAVE_RUN, dataclasses.astuple(summary))
            database.execute("INSERT INTO batches VALUES (?, ?)", (self._next_batch[run], batch))
            self._next_batch[run] += 1

    def events(self, run: str) -> list[Event]:
        with self.database as database:
            query = "SELECT events FROM batches WHERE number BETWEEN ? AND ? ORDER BY number"
            return self._decoded(database.execute(query, _batches_of(database, run)).fetchall())

    def news(self, run: str, after: int) -> tuple[list[Event], int]:
        with self.database as database:
            first = _batches_of(database, run)[0] + after + 1
            query = "SELECT events FROM batches WHERE number BETWEEN ? AND ? ORDER BY number"
            rows = database.execute(query, (first, first + _BATCHES_AT_ONCE - 1)).fetchall()
        return self._decoded(rows), after + len(rows)

    def position(self, run: str) -> int:
        with self.database as database:
            return _newest_batch(database, run) % _SPAN

    def check(self) -> None:
        with self.database as database:
            database.execute(f"PRAGMA user_version = {FORMAT}")

    def runs(self, query: Query) -> list[Summary]:
        prefix = query.id_prefix
        conditions = {
            "workflow = ?": query.workflow,
            "started >= ?": query.since,
            "id >= ?": prefix,
            "id < ?": prefix and f"{prefix}~",
            "(status = ? OR ended IS NULL)": query.status,
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        with self.database as database:
            rows = database.execute(
                f"SELECT owner, {', '.join(_FIELDS)} FROM runs"
                f" WHERE {' AND '.join(given) or 1} ORDER BY number DESC",
                list(given.values()),
            )
            with contextlib.closing(rows):
                found = (s for s in map(self._summary, rows) if query.status in (None, s.status))
                return list(islice(found, query.offset, query.offset + query.limit))

    def put_value(self, run: str, data: bytes) -> str:
        name = hex_digest(data)
        with self.database as database:
            database.execute("BEGIN IMMEDIATE")
            if not _one(database, "SELECT 1 FROM large WHERE name = ?", name):
                database.execute("INSERT INTO large VALUES (?, ?)", (name, data))
            database.execute("INSERT OR IGNORE INTO uses VALUES (?, ?)", (run, name))
        return name

    def value(self, name: str) -> bytes:
        with self.database as database:
            data: bytes = _one(database, "SELECT data FROM large WHERE name = ?", name) or b""
        if hex_digest(data) != name:
            raise self.database.failure(ValueError("a stored value is not as it was written"))
        return data

    def cached(self, key: str) -> Any:
        with self.database as database:
            data = _one(database, "SELECT data FROM cache WHERE key = ?", key)
        with contextlib.suppress(ValueError):  # What is damaged is made anew.
            return data and json.loads(data)

    def answer(self, run: str, answer: Kept) -> bool:
        row = run, f"{answer.item_path} {answer.key}", encoding.encode([answer])
        with self.database as database:
            return (
                database.execute("INSERT OR IGNORE INTO answers VALUES (?, ?, ?)", row).rowcount > 0
            )

    def answers(self, run: str) -> list[Kept]:
        with self.database as database:
            rows = database.execute("SELECT events FROM answers WHERE run = ?", (run,)).fetchall()
        return [event for event in self._decoded(rows) if isinstance(event, Kept)]

    def prune(self, before: float | None, most_bytes: int | None) -> int:
        deleted = 0
        with self.database as database:
            database.execute("BEGIN IMMEDIATE")
            for run, owner, at in self._oldest_idle(database):
                is_too_large = most_bytes is not None and _bytes_in_use(database) > most_bytes
                if not is_too_large and (before is None or at >= before):
                    break
                _delete(database, run, at)
                self._forget_owner(owner)
                deleted += 1
            database.execute("DELETE FROM cache WHERE at < ?", (before or 0,))
        with self.database as database:
            database.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return deleted

    def _oldest_idle(self, database: sqlite3.Connection) -> Iterator[tuple[str, str, float]]:
        rows = database.execute("SELECT id, owner, coalesce(ended, started) FROM runs ORDER BY 3")
        return (row for row in rows.fetchall() if not is_alive(self._locks, row[1]))

    def _forget_owner(self, name: str | None) -> None:
        if name:
            (self._locks / name).unlink(missing_ok=True)

    def _summary(self, row: tuple[Any, ...]) -> Summary:
        owner, run, workflow, status, started, ended, *rest = row
        is_dead = ended is None and not is_alive(self._locks, owner)
        return Summary(
            run, workflow, INTERRUPTED if is_dead else Status(status), started, ended, *rest
        )

    def _decoded(self, rows: list[tuple[bytes]]) -> list[Event]:
        try:
            return [event for (batch,) in rows for event in encoding.decode(batch)]
        except (ValueError, LookupError, TypeError):
            raise self.database.failure(ValueError("a run's events can't be read")) from None


def _one(database: sqlite3.Connection, query: str, *values: Any) -> Any:
    rows = database.execute(query, values).fetchall()
    return rows[0][0] if rows else None


def _batches_of(database: sqlite3.Connection, run: str) -> tuple[int, int]:
    first = (_one(database, "SELECT number FROM runs WHERE id = ?", run) or 0) * _SPAN
    return first, first + _SPAN - 1


def _newest_batch(database: sqlite3.Connection, run: str) -> int:
    first, last = _batches_of(database, run)
    newest = "SELECT max(number) FROM batches WHERE number BETWEEN ? AND ?"
    return int(_one(database, newest, first, last) or first)


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        _one(database, f"PRAGMA {name}") for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * size)


def _delete(database: sqlite3.Connection, run: str, ended: float) -> None:
    database.execute("DELETE FROM batches WHERE number BETWEEN ? AND ?", _batches_of(database, run))
    names = database.execute("DELETE FROM uses WHERE run = ? RETURNING name", (run,)).fetchall()
    unused = "DELETE FROM large WHERE name = ? AND NOT EXISTS (SELECT 1 FROM uses WHERE name = ?)"
    database.executemany(unused, [name * 2 for name in names])
    database.execute("DELETE FROM answers WHERE run = ?", (run,))
    database.execute("DELETE FROM runs WHERE id = ?", (run,))
    # Rows are in the order of their writing, so this looks only at those that it deletes.
    newer = "SELECT rowid FROM cache WHERE at > ? ORDER BY rowid LIMIT 1"
    database.execute(
        f"DELETE FROM cache WHERE rowid < coalesce(({newer}), 1e18)",
        (ended + _LAST_COMMIT_SECONDS,),
    )
