"""The canvas's kernel side.

Everything travels as custom messages, because trait updates stall while a cell is busy.
"""

import asyncio
import os
from collections import deque
from collections.abc import Callable
from typing import Any, ClassVar

from anywidget import AnyWidget
from pydantic import TypeAdapter
from traitlets import Unicode

from agentic_nb import host
from agentic_nb.errors import Invalid
from agentic_nb.events.kinds import Event
from agentic_nb.events.values import Decision
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.views import wire
from agentic_nb.views.feed import Feed
from agentic_nb.views.gates import parse_cells, parse_edits
from agentic_nb.views.report import STATIC
from agentic_nb.views.subject import Drawable

_LEAST_INTERVAL = 0.125  # Jupyter's server drops messages that come much faster.
_CLOCK_INTERVAL = 1.0
_KEPT_AFTER_ENDING = 10  # Each keeps its run's values in memory.
_REQUESTS: TypeAdapter[wire.Request] = TypeAdapter(wire.Request)


class Canvas(AnyWidget):
    _esm = (STATIC / "canvas.js").read_text(encoding="utf-8")
    _css = (STATIC / "canvas.css").read_text(encoding="utf-8")
    _retired: ClassVar[deque["Canvas"]] = deque()
    canvas_id = Unicode().tag(sync=True)

    def __init__(self, drawn: Drawable) -> None:
        super().__init__(canvas_id=os.urandom(8).hex())
        self.is_connected = False  # Whether any browser has been heard from.
        self.send_output: Callable[[], None] | None = None  # Once the run has ended.
        self.feed = Feed(drawn.subject)
        self._subject = drawn.subject
        self._run = drawn if isinstance(drawn, LiveRun) else None
        self._loop = host.kernel().io_loop.asyncio_loop
        self._timer: asyncio.TimerHandle | None = None
        self._is_urgent = False
        self._last_sent = 0.0
        self.on_msg(self._on_message)
        if self._run:
            self._run.events.subscribe(self._on_event)

    def __repr__(self) -> str:
        """It is what a notebook keeps, if it is saved while the run goes on."""
        name, run = self._subject.definition.name, self._subject.run_id
        return f"{name}: saved unfinished. See `%workflow show {run}`." if run else name

    def around(self, still: str) -> str:
        """HTML that stands alone, and that this canvas takes over again while it lives."""
        return f'<agentic-nb-still data-canvas="{self.canvas_id}">{still}</agentic-nb-still>'

    def retire(self) -> None:
        """Lets newer canvases close this one, which leaves its still picture."""
        self._retired.append(self)
        if len(self._retired) > _KEPT_AFTER_ENDING:
            oldest = self._retired.popleft()
            oldest.send_output = None
            oldest.layout.close()
            oldest.close()

    def _on_event(self, event: Event) -> None:
        self.feed.note(event)
        self._send_soon()

    def _send_soon(self) -> None:
        if self.is_connected and not self._is_urgent:
            self._is_urgent = True
            self._send_after(_LEAST_INTERVAL)

    def _send_after(self, interval: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self._loop.call_at(self._last_sent + interval, self._send_update)

    def _send_update(self) -> None:
        self._is_urgent = False
        if self.comm is None:
            return
        self.send(self.feed.update().model_dump(mode="json"))
        self._last_sent = self._loop.time()
        if self._subject.state.is_active:
            self._send_after(_CLOCK_INTERVAL)

    def _on_message(self, widget: object, content: Any, buffers: object) -> None:
        # With subshells, this is called on another thread.
        self._loop.call_soon_threadsafe(self._handle, _REQUESTS.validate_python(content))

    def _handle(self, request: wire.Request) -> None:
        self.is_connected = True
        match request:
            case wire.Look():
                self.feed.look(request)
            case wire.Fetch():
                self.feed.fetch(request.place)
            case wire.Export():
                self.feed.export(request)
            case wire.Cancel() if self._run:
                self._run.cancel()
            case wire.Stranded() if self.send_output:
                self.send_output()
            case wire.Decide() if self._run:
                self._decide(self._run, request)
        self._send_soon()

    def _decide(self, run: LiveRun, request: wire.Decide) -> None:
        if (gate := run.state.gates.get(request.gate)) is None:
            return
        decision = Decision(
            request.approved,
            host.user_name(),
            request.comment,
            for_the_rest=request.for_the_rest and bool(gate.tool),
        )
        try:
            edits: dict[str, Any] = {}
            if request.approved:
                edits = parse_cells(run.subject, gate, request.cells)
                edits |= parse_edits(run.subject, gate, request.edits)
            run.approvals.answer(gate.id, decision, edits)
        except Invalid as fault:
            self.feed.refuse(gate, str(fault))
