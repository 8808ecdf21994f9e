"""A person's corrections to a table, offered again when a gate next shows those very rows."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from agentic_nb.effects.journal import Journal
from agentic_nb.engine.call import Call
from agentic_nb.events.values import Correction, Gate
from agentic_nb.spec import frames
from agentic_nb.spec.table_edits import are_cells, is_table
from agentic_nb.spec.text import to_json
from agentic_nb.spec.value_types import is_among
from agentic_nb.store.digests import digest, hex_digest
from agentic_nb.threads import start_in_thread

_PLAIN = (str, int, float, type(None))


async def remember(journal: Journal, call: Call, gate: Gate, edits: Mapping[str, Any]) -> None:
    def by_row() -> list[list[Any]]:
        tables = [name for name in edits if are_cells(edits[name]) and is_table(gate.content[name])]
        keys = {name: _row_keys(gate.content[name]) for name in tables}
        return [
            [name, keys[name][row], column, value]
            for name in tables
            for (row, column), value in edits[name].items()
            if isinstance(column, _PLAIN) and isinstance(value, _PLAIN)
            if call.execution.redact(text := f"{column} {value}") == text
        ]

    if edits or gate.earlier:  # Whoever was not offered them has not undone them.
        journal.cache.put(_key(journal, call), await start_in_thread(by_row).result())


async def recall(journal: Journal, call: Call, gate: Gate) -> tuple[Correction, ...]:
    def in_place(entries: list[list[Any]]) -> tuple[Correction, ...]:
        rows = {
            (name, key): row
            for name in {name for name, *_ in entries if is_table(gate.content.get(name))}
            for row, key in enumerate(_row_keys(gate.content[name]))
        }
        return tuple(
            Correction(name, rows[name, key], column, value)
            for name, key, column, value in entries
            if (name, key) in rows
            if value is None or column not in gate.choices or is_among(value, gate.choices[column])
        )

    may_reuse = journal.past or journal.cache.policy.reuses_replies
    entries = may_reuse and journal.cache.get(_key(journal, call))
    return await start_in_thread(lambda: in_place(entries)).result() if entries else ()


def _key(journal: Journal, call: Call) -> str:
    return digest(("corrections", journal.cache.policy.workflow, call.item_path, call.rounds))


def _row_keys(table: Any) -> list[str]:
    """Rows that are alike are told apart by their order."""
    seen: Counter[str] = Counter()
    keys = []
    for row in frames.as_list(table) if frames.is_frame(table) else table:
        seen[key := hex_digest(to_json(row).encode(errors="replace"))] += 1
        keys.append(f"{key}{seen[key]}")
    return keys
