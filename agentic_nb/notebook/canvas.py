"""The live canvas's kernel side.

Everything travels as custom messages, because trait updates stall while a cell is busy.
"""

import asyncio
from pathlib import Path
from typing import Any

from anywidget import AnyWidget
from pydantic import BaseModel, TypeAdapter
from traitlets import Dict

from agentic_nb import host
from agentic_nb.errors import Invalid
from agentic_nb.events.kinds import Event, GateClosed, GateOpened
from agentic_nb.events.values import Decision
from agentic_nb.runtime.run import Run
from agentic_nb.views import snapshot, wire
from agentic_nb.views.layout import lay_out

_STATIC = Path(__file__).parent / "static"
_FLUSH_SECONDS = 0.1  # Jupyter's server drops messages that come much faster.
_FROM_CANVAS: TypeAdapter[wire.FromCanvas] = TypeAdapter(wire.FromCanvas)


class Canvas(AnyWidget):
    _esm = (_STATIC / "canvas.js").read_text(encoding="utf-8")
    _css = (_STATIC / "canvas.css").read_text(encoding="utf-8")
    graph = Dict().tag(sync=True)

    def __init__(self, run: Run) -> None:
        super().__init__(graph=lay_out(run.subject.definition).model_dump())
        self._run = run
        self._loop = asyncio.get_running_loop()
        self._changed: set[str] = set()
        self._gates: dict[str, wire.GateView] = {}
        self._timer: asyncio.TimerHandle | None = None
        run.approvals.attended = True
        run.events.subscribe(self._on_event)
        self.on_msg(self._on_message)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, GateOpened) and self._run.approvals.is_open(event.gate):
            self._gates[event.gate.id] = snapshot.gate_view(self._run.subject, event.gate)
        elif isinstance(event, GateClosed):
            self._gates.pop(event.gate.id, None)
        if path := getattr(event, "step", None):
            step = self._run.state.by_path[path]
            while step.parent is not None:
                step = step.parent
            self._changed.add(step.path)
        self._flush_soon()

    def _flush_soon(self) -> None:
        self._timer = self._timer or self._loop.call_later(_FLUSH_SECONDS, self._flush)

    def _flush(self) -> None:
        self._timer = None
        changed, self._changed = self._changed, set()
        if self.comm is not None:
            self._post(snapshot.update(self._run.subject, changed, list(self._gates.values())))

    def _post(self, message: BaseModel) -> None:
        self.send(message.model_dump(mode="json"))

    def _on_message(self, widget: object, content: Any, buffers: object) -> None:
        # With subshells, this is called on another thread.
        self._loop.call_soon_threadsafe(self._handle, _FROM_CANVAS.validate_python(content))

    def _handle(self, message: wire.FromCanvas) -> None:
        match message:
            case wire.Sync():
                self._changed.update(self._run.steps)
                self._flush_soon()
            case wire.Cancel():
                self._run.cancel()
            case wire.Decide() if gate := self._run.state.gates.get(message.gate):
                decision = Decision(message.approved, host.user_name(), message.comment)
                try:
                    edits = snapshot.parse_edits(gate, message.edits if message.approved else {})
                    self._run.approvals.answer(gate.id, decision, edits)
                except Invalid as fault:
                    self._post(wire.Refusal(gate=gate.id, message=str(fault)))
