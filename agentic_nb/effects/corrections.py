"""A person's corrections to a table, offered again when a gate next shows those very rows.

A row is known by its source columns: those that no `for_each` of the run made.
"""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from agentic_nb.effects.journal import Journal
from agentic_nb.engine.call import Call
from agentic_nb.events.values import Correction, Gate
from agentic_nb.spec import frames
from agentic_nb.spec.table_edits import are_cells, columns_of, is_table
from agentic_nb.spec.text import to_json
from agentic_nb.spec.value_types import is_among
from agentic_nb.store.digests import digest
from agentic_nb.threads import start_in_thread

PLAIN = (str, int, float, type(None))


async def remember(journal: Journal, call: Call, gate: Gate, edits: Mapping[str, Any]) -> None:
    if edits or gate.earlier:  # Whoever was not offered them has not undone them.
        made = _made_columns(call)
        job = start_in_thread(lambda: _entries(call, made, gate.content, edits))
        journal.cache.put(_key(journal, call), await job.result())


async def recall(journal: Journal, call: Call, gate: Gate) -> tuple[Correction, ...]:
    made = _made_columns(call)
    may_reuse = journal.past or journal.cache.policy.reuses_replies
    entries = may_reuse and journal.cache.get(_key(journal, call))
    return await start_in_thread(lambda: _in_place(gate, made, entries)).result() if entries else ()


async def carried_over(
    call: Call, gate: Gate, content: Mapping[str, Any], edits: Mapping[str, Any]
) -> tuple[Correction, ...]:
    """Of the edits that were made to other content, those whose rows the gate still shows."""
    made = _made_columns(call)
    job = start_in_thread(lambda: _in_place(gate, made, _entries(call, made, content, edits)))
    return await job.result()


def _entries(
    call: Call, made: set[Any], content: Mapping[str, Any], edits: Mapping[str, Any]
) -> list[list[Any]]:
    entries = []
    for name, cells in edits.items():
        if not (are_cells(cells) and is_table(table := content.get(name))):
            continue
        if not set(columns_of(table)) - made - {column for _, column in cells}:
            continue  # Nothing in a row says what it is about.
        keys = _row_keys(table, made)
        entries += [
            [name, keys[row], column, value]
            for (row, column), value in cells.items()
            if 0 <= row < len(keys) and isinstance(column, PLAIN) and isinstance(value, PLAIN)
            if call.execution.redact(text := f"{column} {value}") == text
        ]
    return entries


def _in_place(gate: Gate, made: set[Any], entries: list[list[Any]]) -> tuple[Correction, ...]:
    tables = {name for name, *_ in entries if is_table(gate.content.get(name))}
    columns = {name: columns_of(gate.content[name]) for name in tables}
    rows = {
        (name, key): row
        for name in tables
        for row, key in enumerate(_row_keys(gate.content[name], made))
    }
    return tuple(
        Correction(name, rows[name, key], column, value)
        for name, key, column, value in entries
        if (name, key) in rows and column in columns[name]
        if value is None or column not in gate.choices or is_among(value, gate.choices[column])
    )


def _key(journal: Journal, call: Call) -> str:
    return digest(("corrections", journal.cache.policy.workflow, call.item_path, call.rounds))


def _made_columns(call: Call) -> set[Any]:
    """In the gate's own workflow, in those around it, and in their children."""
    graphs = [(each.execution.definition, each.steps) for each in call.and_around()]
    made: set[Any] = set()
    for definition, outcomes in graphs:
        for name, step in definition.steps.items() if definition else ():
            if step.for_each and name in outcomes:
                made |= {name, *(outcomes[name].outputs or ())}
            elif step.graph and name in outcomes and outcomes[name].inner:
                graphs.append((step.graph, outcomes[name].inner))
    return made


def _row_keys(table: Any, made: set[Any]) -> list[str]:
    """Rows that are alike can be told apart only while the whole table stays the same."""
    rows = frames.as_list(table) if frames.is_frame(table) else table
    keys = [digest(to_json({c: v for c, v in row.items() if c not in made})) for row in rows]
    counts, whole = Counter(keys), digest(keys)
    return [key if counts[key] == 1 else f"{whole}{row}" for row, key in enumerate(keys)]
