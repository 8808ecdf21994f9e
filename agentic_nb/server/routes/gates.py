"""The gates that wait for a person, and their answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import Field

from agentic_nb import host
from agentic_nb.errors import WorkflowError, suggest
from agentic_nb.events.kinds import RunStarted
from agentic_nb.events.status import WAITING
from agentic_nb.events.values import Decision, Gate
from agentic_nb.runtime.run import Run
from agentic_nb.server import intake, stored
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routing import Body, Request, route
from agentic_nb.store.base import Query, Summary

_LISTED_RUNS = 100


@dataclass(frozen=True, slots=True)
class Approval:
    run: str
    workflow: str
    gate: str
    question: str
    hash: str


class Cell(Body):
    table: str
    row: int = Field(description="Its position, from 0.")
    column: str
    value: Any


class Answer(Body):
    gate: str = Field(description="Its path, as under the run's `waiting`.")
    approved: bool
    comment: str = Field("", max_length=10_000)
    edits: dict[str, Any] = Field(default_factory=dict, description="For an editable gate.")
    cells: list[Cell] = Field(default_factory=list, description="Corrections to its tables.")
    hash: str | None = Field(None, description="Only if the gate still has this content.")
    for_the_rest: bool = Field(False, description="Of that step's calls to that tool.")


@dataclass(frozen=True, slots=True)
class Answered:
    decision: Decision
    goes_on: bool  # If not, resume it: where it was started, or with its secret inputs.


@route("GET /approvals")
def list_approvals(request: Request) -> list[Approval]:
    """The unanswered gates of the newest 100 runs that wait."""
    store, found = stored.store(), []
    for summary in store.runs(Query(status=WAITING, limit=_LISTED_RUNS)):
        answered = {(kept.item_path, kept.key) for kept in store.answers(summary.id)}
        gates = _gates(host.working_folder(), summary, store.position(summary.id))
        found += [approval for key, approval in gates if (approval.gate, key) not in answered]
    return found


@lru_cache(maxsize=4 * _LISTED_RUNS)
def _gates(folder: Path, summary: Summary, position: int) -> list[tuple[str, Approval]]:
    """The panel asks every few seconds, and a large run takes seconds to read."""
    try:
        waiting = stored.run_of(summary).waiting
    except WorkflowError:  # One that can't be read must not hide the others.
        return []
    return [
        (gate.key, Approval(summary.id, summary.workflow, path, gate.question, gate.content_hash))
        for path, gate in waiting.items()
    ]


@route("POST /runs/{run}/answers", "execute")
async def answer_gate(request: Request, run: str, body: Answer) -> Answered:
    """Answers a gate. A run that was started over HTTP then goes on by itself."""
    cells: dict[str, dict[tuple[int, str], Any]] = {}
    for cell in body.cells:
        cells.setdefault(cell.table, {})[cell.row, cell.column] = cell.value
    if both := cells.keys() & body.edits.keys():
        raise refusal(400, f'"{min(both)}" is under both `edits` and `cells`.', "Give it once.")
    return await deliver(request, run, body, lambda found, gate: body.edits | cells)


async def deliver(
    request: Request, run: str, body: Answer, edits_for: Callable[[Run, Gate], Mapping[str, Any]]
) -> Answered:
    service, overlay = request.service, request.service.overlay()

    def leave_in_store() -> tuple[Run, Decision]:
        found = stored.run_of(overlay(stored.summary_of(run)))
        if (gate := (gates := stored.open_gates(found)).get(body.gate)) is None:
            raise refusal(409, f'No gate "{body.gate}" is waiting.', suggest(body.gate, gates))
        if body.hash not in (None, gate.content_hash):
            raise refusal(409, f'"{gate.path}" now shows other content.', "Look at it again.")
        edits = edits_for(found, gate) if body.approved else {}
        intake.screen({name: _as_data(value) for name, value in edits.items()})
        rest = body.for_the_rest and bool(gate.tool)
        decision = Decision(body.approved, request.user, body.comment, for_the_rest=rest)
        found.answer(gate.path, decision, edits)
        shown = (
            "" if edits else gate.content_hash
        )  # That of edited content is the run's to work out.
        return found, replace(decision, edited=tuple(edits), content_hash=shown)

    with service.pool.reserving(1):
        found, decision = await service.in_thread(leave_in_store)
    first, is_live = found.history()[0], body.gate in (g.path for g in found.state.gates.values())
    is_ours = isinstance(first, RunStarted) and first.is_queued
    declared = found.subject.definition.inputs
    given = (name for name, origin in found.input_origins.items() if origin != "default")
    lacks_secrets = any(declared[n].secret and n not in service.memo(run).secrets for n in given)
    if is_ours and not is_live:
        await service.go_on_if_answered(run, request.trace)
    return Answered(decision, is_live or (is_ours and not lacks_secrets))


def _as_data(edit: Any) -> Any:
    return list(edit.values()) if isinstance(edit, Mapping) else edit
