"""`Run`: one execution of a workflow, while it goes on and afterwards."""

import asyncio
import contextlib
import os
import time
from collections.abc import Mapping
from typing import Any

from agentic_nb import host
from agentic_nb.engine.call import Execution, Runner, Watcher
from agentic_nb.engine.executor import Executor
from agentic_nb.errors import Invalid, PlainError, Problem, WorkflowError, suggest
from agentic_nb.events.kinds import RunEnded, RunStarted
from agentic_nb.events.state import RunState
from agentic_nb.events.status import CANCELLED, SUCCEEDED, WAITING, Status
from agentic_nb.events.step_state import StepState
from agentic_nb.events.stream import EventStream
from agentic_nb.events.values import Decision, Outcome, Usage
from agentic_nb.runtime.assembly import Assembly
from agentic_nb.spec import frames
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.inputs import Origin
from agentic_nb.spec.text import shorten
from agentic_nb.views.subject import Drawable, Subject


class Run(Drawable):
    def __init__(
        self,
        definition: Definition,
        parts: Assembly,
        runners: Mapping[str, Runner],
        inputs: Mapping[str, Any],
        input_origins: Mapping[str, Origin],
    ) -> None:
        self.id = os.urandom(6).hex()
        self.inputs = inputs
        self.input_origins = input_origins
        self.state = RunState(definition.steps)
        self.events = EventStream(self.state)
        self.approvals = parts.approvals
        self.subject = Subject(definition, self.state, parts.redact, inputs, input_origins)
        self._definition = definition
        self._parts = parts
        self._runners = runners
        self._execution = Execution(self.events.emit, parts.redact, self.cancel)
        self._active: tuple[asyncio.AbstractEventLoop, Executor] | None = None
        self._ended = asyncio.Event()

    @property
    def name(self) -> str:
        return self._definition.name

    @property
    def status(self) -> Status:
        return self.state.status

    @property
    def outputs(self) -> Mapping[str, Any]:
        return self.state.outputs

    @property
    def steps(self) -> Mapping[str, StepState]:
        return self.state.steps

    @property
    def usage(self) -> Usage:
        return self.state.usage

    @property
    def error(self) -> str | None:
        return self.state.error

    @property
    def placeholder(self) -> bool:
        """Whether any reply came from no model."""
        return self.state.placeholder

    async def execute(self) -> None:
        """Runs to the end, once. How it ended is in `status`."""
        self.events.emit(RunStarted(time.time()))
        executor = Executor(self._definition, self._runners, self.inputs, self._execution)
        self._active = asyncio.get_running_loop(), executor
        outcome = Outcome(CANCELLED, error="The run was cancelled.")
        try:
            outcome = await executor.run()
        finally:
            self._active = None
            self.events.emit(RunEnded(time.time(), outcome))
            self.events.close()
            self._ended.set()
            await self._parts.close()

    def watch(self, watcher: Watcher) -> None:
        """From now on, steps report their inputs, prompts and prints."""
        self._execution.watcher = watcher

    async def wait(self, check: bool = True) -> "Run":
        """Waits for a run that was started with `--background`."""
        await self._ended.wait()
        return self.check() if check else self

    def cancel(self) -> None:
        """Stops the run and keeps what has finished. Safe from any thread, and from a signal."""
        self._execution.stopping = True
        if active := self._active:
            with contextlib.suppress(RuntimeError):  # It has just ended, and its loop with it.
                active[0].call_soon_threadsafe(active[1].cancel)

    def approve(
        self,
        gate: str,
        comment: str = "",
        edits: Mapping[str, Any] | None = None,
        *,
        for_the_rest: bool = False,
    ) -> None:
        """Answers a gate that is waiting now. A tool call's gate has the name of its step."""
        decision = Decision(True, host.user_name(), comment, for_the_rest=for_the_rest)
        self._answer(gate, decision, edits or {})

    def reject(self, gate: str, comment: str = "") -> None:
        self._answer(gate, Decision(False, host.user_name(), comment), {})

    def _answer(self, path: str, decision: Decision, edits: Mapping[str, Any]) -> None:
        waiting = {gate.path: gate.id for gate in list(self.state.gates.values())}
        try:
            if path not in waiting or not self.approvals.answer(waiting[path], decision, edits):
                raise Invalid(
                    f'No gate "{path}" is waiting.', suggest(path, waiting.keys() - {path})
                )
        except Invalid as fault:
            raise WorkflowError(Problem(fault.message, fault.remedy, self.name)) from None

    def check(self) -> "Run":
        """This run if it succeeded. Otherwise raises `RunFailed`."""
        if self.status is not SUCCEEDED:
            raise (RunWaiting if self.status is WAITING else RunFailed)(self)
        return self

    def to_frame(self, step: str) -> Any:
        """A row for each item of a `for_each` step: its outputs, and how it went."""
        batches = {name: state.items for name, state in self.steps.items() if state.items}
        if step not in batches:
            message = f'"{step}" is not a for_each step that has started.'
            raise WorkflowError(Problem(message, suggest(step, batches), self.name))
        items = batches[step]
        outcomes = items.outcomes
        about: dict[str, list[Any]] = {
            "status": [str(outcome.status) for outcome in outcomes],
            "error": [outcome.error for outcome in outcomes],
            "model": [outcome.model for outcome in outcomes],
            "tokens": [usage.tokens for usage in items.usage],
            "cost": [usage.cost for usage in items.usage],
            "seconds": list(items.seconds),
        }
        names = dict.fromkeys(self._definition.steps[step].outputs)
        names |= dict.fromkeys(name for outcome in outcomes for name in outcome.outputs or ())
        values = {
            f"outputs.{name}" if name in about else str(name): [
                (outcome.outputs or {}).get(name) for outcome in outcomes
            ]
            for name in names
        }
        return frames.new_frame((values or {"result": [o.result for o in outcomes]}) | about)

    def __repr__(self) -> str:
        note = ", with placeholder replies" if self.placeholder else ""
        return f"<Run {self.id} of {self.name!r}: {self.status}{note}>"


class RunFailed(PlainError):
    """A run did not succeed. What it finished is on `run`."""

    def __init__(self, run: Run) -> None:
        lines = [shorten(line, 2000) for line in (run.error or "").splitlines()[:40]]
        traceback = run.state.outcome.traceback
        parts = [f"{run.name} ended {run.status}.", *lines, *(["", traceback] if traceback else [])]
        super().__init__("\n".join(parts).rstrip())
        self.run = run


class RunWaiting(RunFailed):
    """A run stopped at a gate that nobody was there to answer."""
