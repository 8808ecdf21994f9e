"""Each cell that a person changed at a gate, with what it held before."""

from collections.abc import Iterator
from typing import Any

from agentic_nb.events.values import Decision, Outcome
from agentic_nb.spec.table_edits import changed_cells, is_table
from agentic_nb.views.subject import Subject


def corrections(subject: Subject, path: str, outcome: Outcome) -> Iterator[tuple[str, Any]]:
    if not (isinstance(outcome.decision, Decision) and (names := outcome.decision.edited)):
        return
    gates = (gate for gate in subject.state.decisions.values() if gate.path == path)
    shown = {name: value for gate in gates for name, value in gate.content.items()}
    for name in names:
        before, after = shown.get(name), (outcome.outputs or {}).get(name)
        if is_table(before) and is_table(after) and (cells := changed_cells(before, after)):
            yield f"Corrections to {name}", cells
