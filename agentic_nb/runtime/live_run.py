"""A run that this process carries out."""

import asyncio
import contextlib
import time
from collections.abc import Mapping
from typing import Any

from agentic_nb.engine.call import Execution, Recall, Runner, Watcher
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.sampling import Sample
from agentic_nb.engine.stepping import Engine, SteppedExecutor
from agentic_nb.events.kinds import RunEnded, RunStarted
from agentic_nb.events.status import CANCELLED
from agentic_nb.events.stream import EventStream
from agentic_nb.events.values import Decision, Gate, Outcome
from agentic_nb.runtime.assembly import Assembly
from agentic_nb.runtime.keeping import Keeping, summary_of
from agentic_nb.runtime.observing import Observer, Observers, telemetry_for
from agentic_nb.runtime.packages import package_versions
from agentic_nb.runtime.run import Run
from agentic_nb.telemetry.context import current_run


class LiveRun(Run):
    def __init__(
        self,
        keeping: Keeping,
        parts: Assembly,
        runners: Mapping[str, Runner],
        sample: int | None,
        engine: Engine | None,
    ) -> None:
        journal = parts.journal
        super().__init__(keeping.subject, journal.store, journal.values, journal.recorder.history)
        self.events = EventStream(self.state)
        self.approvals = parts.approvals
        self.keeping = keeping
        self.engine = engine
        self._parts = parts
        self._runners = runners
        self._sample = sample
        self._execution = Execution(
            self.events.emit, parts.redact, self.cancel, journal, Sample(sample) if sample else None
        )
        self._active: tuple[asyncio.AbstractEventLoop, Executor] | None = None
        self._ended = asyncio.Event()
        journal.recorder.follow(lambda: summary_of(keeping.subject), self.cancel)
        self.events.subscribe(journal.recorder.note)
        if journal.past:
            self.events.subscribe(journal.past.note)
        self._execution.is_traced = parts.settings.values.tracing
        for subscriber in telemetry_for(self.subject, parts.settings.values):
            self.events.subscribe(subscriber)
        self._observers: Observers | None = None
        if parts.observers:
            self.subscribe()

    async def execute(self) -> None:
        """Runs to the end, once. How it ended is in `status`."""
        earlier = current_run.set(self.id)
        try:
            await self._execute()
            if self._observers:
                await self._observers.close()
        finally:
            current_run.reset(earlier)

    async def _execute(self) -> None:
        definition, keeping, emit = self.subject.definition, self.keeping, self.events.emit
        emit(RunStarted(time.time(), list(definition.steps), self._sample))
        outcome = Outcome(CANCELLED, error="The run was cancelled.")
        try:
            try:
                if description := await keeping.begin():
                    for event in description:
                        emit(event)
                    self._parts.journal.recorder.commit()
                graph = definition, self._runners, self.inputs, self._execution
                executor = SteppedExecutor(self.engine, *graph) if self.engine else Executor(*graph)
                self._active = asyncio.get_running_loop(), executor
                outcome = self._parts.tape.verdict(await executor.run())
                if packing := self._parts.journal.pack(outcome):
                    await packing
            finally:
                self._active = None
                for seen in await keeping.functions_at_the_end():
                    emit(seen)
        finally:
            emit(RunEnded(time.time(), keeping.verdict(outcome), package_versions()))
            self.events.close()
            keeping.commit()
            keeping.release()
            self._ended.set()
            await self._parts.close()

    def subscribe(self, *observers: Observer) -> None:
        """From now on each is called with every `RunEvent`."""
        if self._observers is None:
            self._observers = Observers(self.subject, self._parts.observers)
            self.events.subscribe(self._observers)
        self._observers.of_the_run += observers

    def watch(self, watcher: Watcher) -> None:
        """From now on, steps report their inputs, prompts and prints."""
        self._execution.watcher = watcher

    def remember_failures(self) -> None:
        """A request whose reply was of no use fails again where other replies are reused.

        Otherwise each run would draw anew for just its failures, and seem better than the last.
        """
        self._parts.journal.cache.remembers_failures = True

    def recall(self, recall: Recall, is_observed: bool = True) -> None:
        """Has work that was done elsewhere stand in for its own."""
        self._execution.recall = recall
        if not is_observed:
            self._parts.observers.clear()

    async def wait(self, check: bool = True) -> Run:
        """Waits for a run that was started with `--background`."""
        await self._ended.wait()
        return self.check() if check else self

    def cancel(self) -> None:
        """Stops the run and keeps what has finished. Safe from any thread, and from a signal."""
        self._execution.stopping = True
        if active := self._active:
            with contextlib.suppress(RuntimeError):  # It has just ended, and its loop with it.
                active[0].call_soon_threadsafe(active[1].cancel)

    def _deliver(self, gate: Gate, decision: Decision, edits: Mapping[str, Any]) -> bool:
        if gate.id in self.state.gates:
            return self.approvals.answer(gate.id, decision, edits)
        return super()._deliver(gate, decision, edits)
