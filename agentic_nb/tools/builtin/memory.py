"""Notes that outlive a run, with full-text search, in SQLite under AGENTIC_HOME."""

import contextlib
import json
import re
import sqlite3
import threading
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from agentic_nb.errors import StepFailure
from agentic_nb.spec.text import map_text, to_data
from agentic_nb.store.database import Database
from agentic_nb.tools.declaration import builtin
from agentic_nb.tools.workspace import Workspace

FORMAT = 1

# SQLite makes a busy thread sleep, where a lock hands over at once.
_one_at_a_time = threading.Lock()
_VALUE_CHARACTERS = 1_000_000
_QUERY_WORDS = 100
_TABLES = """
    CREATE TABLE IF NOT EXISTS notes (
        id INTEGER PRIMARY KEY, namespace TEXT, key TEXT, value TEXT, UNIQUE (namespace, key)
    );
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = 'porter unicode61')
"""

Key = Annotated[str, Field(min_length=1, max_length=500)]
Limit = Annotated[int, Field(ge=1, le=10_000)]


@builtin("write")
def memory_upsert(
    workspace: Workspace, key: Key, value: Any, namespace: Key = "default"
) -> dict[str, str]:
    """Remembers a value under a key, for this run and later ones."""
    key = workspace.hide_secrets(key)
    words = [key]

    def without_secrets(text: str) -> str:
        words.append(workspace.hide_secrets(text))
        return words[-1]

    stored = json.dumps(map_text(to_data(value), without_secrets))
    if len(stored) > _VALUE_CHARACTERS:
        raise StepFailure(f"A memory can hold {_VALUE_CHARACTERS:,} characters of JSON at most.")
    with _memory(workspace) as memory:
        [(row,)] = memory.execute(
            "INSERT INTO notes (namespace, key, value) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET value = excluded.value RETURNING id",
            (workspace.hide_secrets(namespace), key, stored),
        ).fetchall()
        text = _parted(" ".join(words)).encode(errors="replace").decode()
        memory.execute("INSERT OR REPLACE INTO words (rowid, text) VALUES (?, ?)", (row, text))
    return {"key": key}


@builtin("read")
def memory_get(
    workspace: Workspace, key: Key, namespace: Key = "default", default: Any = None
) -> Any:
    """Gives the value remembered under a key, or `default` if there is none."""
    with _memory(workspace) as memory:
        query = "SELECT value FROM notes WHERE namespace = ? AND key = ?"
        found = memory.execute(query, (namespace, key)).fetchone()
    return json.loads(found[0]) if found else default


@builtin("read")
def memory_list(
    workspace: Workspace, prefix: str = "", namespace: Key = "default", limit: Limit = 1000
) -> dict[str, Any]:
    """Lists the remembered keys that start with `prefix`, in order."""
    with _memory(workspace) as memory:
        rows = memory.execute(
            "SELECT key FROM notes WHERE namespace = ? AND key BETWEEN ? AND ?"
            " ORDER BY key LIMIT ?",
            (namespace, prefix, f"{prefix}\U0010ffff", limit + 1),
        ).fetchall()
    return {"keys": [key for (key,) in rows[:limit]], "truncated": len(rows) > limit}


@builtin("read")
def memory_search(
    workspace: Workspace, query: str, namespace: Key = "default", limit: Limit = 10
) -> list[dict[str, Any]]:
    """Finds the memories that have any of the query's words, best match first."""
    # Quoted, so that no word is read as the search language's.
    words = " OR ".join(f'"{_parted(word)}"' for word in re.findall(r"\w+", query)[:_QUERY_WORDS])
    with _memory(workspace) as memory:
        rows = memory.execute(
            "SELECT key, value FROM words JOIN notes ON notes.id = words.rowid"
            " WHERE words MATCH ? AND namespace = ? ORDER BY rank LIMIT ?",
            (words or '""', namespace, limit),
        ).fetchall()
    return [{"key": key, "value": json.loads(value)} for key, value in rows]


@builtin("delete")
def memory_delete(workspace: Workspace, key: Key, namespace: Key = "default") -> dict[str, bool]:
    """Forgets a key."""
    with _memory(workspace) as memory:
        query = "DELETE FROM notes WHERE namespace = ? AND key = ? RETURNING id"
        rows = memory.execute(query, (namespace, key)).fetchall()
        memory.executemany("DELETE FROM words WHERE rowid = ?", rows)
    return {"deleted": bool(rows)}


def _parted(text: str) -> str:
    """Chinese, Japanese and Thai have no spaces, so there each character counts as a word."""
    return re.sub(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]", r" \g<0> ", text)


@contextlib.contextmanager
def _memory(workspace: Workspace) -> Iterator[sqlite3.Connection]:
    """One transaction."""
    path = workspace.fence.home / "memory.sqlite"
    with (
        _one_at_a_time,
        contextlib.closing(Database(path, _TABLES, FORMAT)) as database,
        database as memory,
    ):
        memory.execute("BEGIN IMMEDIATE")
        yield memory
