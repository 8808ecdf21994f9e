"""Canvases that have no kernel behind them: of a record, of a stored run, or of a file's text."""

import threading
import time
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path

from agentic_nb import host
from agentic_nb.runtime.run import Run
from agentic_nb.server import stored
from agentic_nb.server.refusals import refusal
from agentic_nb.store.base import Summary
from agentic_nb.views import wire
from agentic_nb.views.feed import Feed
from agentic_nb.views.nesting import place_of
from agentic_nb.views.subject import Subject

_KEPT_CANVASES = 24  # Each holds its run's values. The front end opens one again when it is gone.
_canvases: OrderedDict[tuple[Path, str], "Canvas"] = OrderedDict()
_shelving = threading.Lock()


class Canvas:
    def __init__(self, subject: Subject) -> None:
        self._feed = Feed(subject)
        self._look = wire.Look(type="look")
        self._lock = threading.Lock()

    def answer(self, request: wire.Request | None, overlay: stored.Overlay) -> wire.Update:
        with self._lock:
            self._refresh(overlay)
            match request:
                case wire.Look():
                    self._look = request
                    self._feed.look(request)
                case wire.Fetch():
                    self._feed.fetch(request.place)
                case wire.Export():
                    self._feed.export(request)
            return self._feed.update()

    def _refresh(self, overlay: stored.Overlay) -> None:
        pass


class RunCanvas(Canvas):
    """It follows the store. A large run is read again in at most a fifth of the time."""

    def __init__(self, run: str, overlay: stored.Overlay) -> None:
        self.id = run
        self._not_before = 0.0
        self._version = self._version_now(overlay)
        self.run = _with_open_gates(self._version[0])
        super().__init__(self.run.subject)

    def expire(self) -> None:
        self._not_before = 0

    def _version_now(self, overlay: stored.Overlay) -> tuple[Summary, int, int]:
        summary, store = overlay(stored.summary_of(self.id)), stored.store()
        return summary, store.position(self.id), len(store.answers(self.id))

    def _refresh(self, overlay: stored.Overlay) -> None:
        if (started := time.monotonic()) < self._not_before:
            return
        if (version := self._version_now(overlay)) != self._version:
            self.run, self._version = _with_open_gates(version[0]), version
            self._feed = Feed(self.run.subject)
            self._feed.look(self._look)
            self._feed.update()  # So that it has the values whose pages may be fetched.
            self._feed.look(self._look.model_copy(update={"needs_everything": True}))
            self._not_before = started + 5 * (time.monotonic() - started)


def _with_open_gates(summary: Summary) -> Run:
    """A run that nobody attends ends at its gates, which can be answered all the same."""
    gates = stored.open_gates(run := stored.run_of(summary)).values()
    run.state.gates.clear()
    for gate in gates:
        owner, step = place_of(run.subject, gate.path)
        run.state.gates[gate.id] = replace(gate, choices=owner.choices_above(step))
    return run


def keep(name: str, canvas: Canvas) -> None:
    with _shelving:
        _canvases[host.working_folder(), name] = canvas
        if len(_canvases) > _KEPT_CANVASES:
            _canvases.popitem(last=False)


def find(name: str) -> Canvas:
    with _shelving:
        if (key := (host.working_folder(), name)) not in _canvases:
            raise refusal(410, "That canvas has been closed.", "Open it again.")
        _canvases.move_to_end(key)
        return _canvases[key]
