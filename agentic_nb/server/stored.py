"""The store, as routes need it. All of this blocks."""

import contextlib
import os
from collections.abc import Callable, Sequence

from agentic_nb.events.status import INTERRUPTED
from agentic_nb.events.values import Gate
from agentic_nb.runtime.history import stored_run
from agentic_nb.runtime.queueing import Application
from agentic_nb.runtime.run import Run
from agentic_nb.server.refusals import refusal
from agentic_nb.settings.loading import Settings, load_settings
from agentic_nb.store.base import Query, Release, Store, Summary
from agentic_nb.store.opening import open_store, store_to_read

Overlay = Callable[[Summary], Summary]

BATCH_ID_LENGTH = 8  # A batch is the runs whose ids start alike, so nothing more is stored of it.


def store() -> Store:
    return store_to_read(load_settings().values)


def shared_store(settings: Settings) -> Store:
    if not (opened := open_store(settings.values)).is_durable:
        remedy = "Unset AGENTIC_STORE=memory and AGENTIC_REPLAY."
        raise refusal(503, "The server and its workers need a store that they share.", remedy)
    return opened


def accept_all(applications: Sequence[Application]) -> list[tuple[str, Application, Release]]:
    opened = shared_store(settings := load_settings())
    while opened.runs(Query(id_prefix=(batch := os.urandom(BATCH_ID_LENGTH // 2).hex()), limit=1)):
        pass
    accepted = []
    with contextlib.ExitStack() as undo:
        for number, application in enumerate(applications):
            run = f"{batch}{number:04x}" if applications[1:] else batch + os.urandom(2).hex()
            undo.callback(release := application.store_as(run, opened, settings))
            accepted.append((run, application, release))
        undo.pop_all()
    return accepted


def summary_of(run: str) -> Summary:
    for summary in store().runs(Query(id_prefix=run, limit=1)):
        if summary.id == run:
            return summary
    raise refusal(404, f'There is no run "{run[:40]}".', "Give the whole id, as /runs lists it.")


def run_of(summary: Summary) -> Run:
    settings = load_settings()
    return stored_run(store_to_read(settings.values), summary, settings)


def answers_to_take_up(run: str) -> int:
    """All of its answers, if it has stopped and any is for a gate that it stopped at."""
    summary, count = summary_of(run), len(store().answers(run))
    if not (count and (summary.ended or summary.status is INTERRUPTED)):
        return 0
    found = run_of(summary)
    is_over = found.status in ("cancelled", "succeeded")
    return count if not is_over and len(open_gates(found)) < len(found.waiting) else 0


def open_gates(run: Run) -> dict[str, Gate]:
    """An answer that a run has not taken up yet is only in the store."""
    if not (waiting := run.waiting) or run.status in ("cancelled", "succeeded"):
        return {}
    answered = {(kept.item_path, kept.key) for kept in store().answers(run.id)}
    return {path: gate for path, gate in waiting.items() if (path, gate.key) not in answered}
