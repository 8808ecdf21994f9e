"""What a worker does for each kind of order."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

from agentic_nb import host
from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event
from agentic_nb.runtime.history import get_run
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.preparing import prepare
from agentic_nb.runtime.workflow import workflow_to_resume
from agentic_nb.server.folders import served_in
from agentic_nb.server.pool.orders import Ending, Order
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import to_text
from agentic_nb.store.values import loss_of

Report = Callable[..., None]

_SECONDS_BETWEEN_TEXTS = 0.02


async def carry_out(order: Order, report: Report) -> Ending:
    """In a task of its own, since it sets the context."""
    host.served.set(served_in(Path.cwd(), order["settings"]))
    if order["trace"] and load_settings().values.tracing:
        from agentic_nb.telemetry import exporting

        exporting.context.attach(exporting.context_from(order["trace"]))
    if order["kind"] == "run":
        return await _run(order, report)
    report("began")
    from agentic_nb.evaluation import evaluating

    target, options, rows = order["target"], cast(Any, order["options"]), order.get("dataset")
    if order["kind"] == "grade":
        evaluation = await evaluating.grade(get_run(target), options.get("judge"), LiveRun.execute)
    else:
        evaluation = await evaluating.carry_out(target, rows, options, {}, LiveRun.execute)
    return {"status": "succeeded", "result": evaluation.as_data()}


async def _run(order: Order, report: Report) -> Ending:
    workflow, run_id = workflow_to_resume(order["target"], {})
    files = {name: Path(file) for name, file in order.get("files", {}).items()}
    options = cast(Options, order["options"] | {"resume": run_id})
    run = prepare(workflow.loaded, order.get("inputs", {}) | files, None, options)

    def note(event: Event) -> None:
        if type(event) is kinds.RunDescribed:  # By the loop's next turn the store has it.
            asyncio.get_running_loop().call_soon(report, "began")

    run.events.subscribe(note)
    if order.get("streams"):
        typist = _Typist(run, report)
        run.watch(typist)
        run.events.subscribe(typist.note)
    await run.execute()
    packed = run.state.outcome.packed
    if packed and loss_of(packed[0]):  # Whoever waits for the run can still have its outputs.
        return {"status": run.status, "result": run.subject.data(run.outputs)}
    return {"status": run.status}


class _Typist:
    """Passes on the first step's reply as it comes, but never the first half of a secret."""

    def __init__(self, run: LiveRun, report: Report) -> None:
        self._step = next(iter(run.steps))
        self._redact = run.subject.redact
        self._report = report
        self._pieces: list[str] = []
        self._sent, self._last_sent = "", 0.0

    def is_looking_at(self, path: str) -> bool:
        return False

    def note(self, event: Event) -> None:
        if getattr(event, "step", None) != self._step:
            return
        if isinstance(event, kinds.ModelAsked):  # Again, after a failure.
            self._pieces.clear()
        elif isinstance(event, kinds.ReplyGrew) and not event.whole:
            self._pieces.append(event.text)
            if time.monotonic() > self._last_sent + _SECONDS_BETWEEN_TEXTS:
                self._send(self._redact.unfinished("".join(self._pieces)))
        elif isinstance(event, kinds.StepEnded) and event.outcome.outputs is not None:
            self._send(self._redact(to_text(event.outcome.result)))

    def _send(self, text: str) -> None:
        if not text.startswith(self._sent):
            self._report("text", None)
            self._sent = ""
        if more := text[len(self._sent) :]:
            self._report("text", more)
        self._sent, self._last_sent = text, time.monotonic()
