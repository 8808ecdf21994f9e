"""Drives the scheduler on the event loop: a task for each running step, and no barriers."""

import asyncio
import contextvars
import sys
from collections.abc import Mapping
from time import time
from typing import Any

from agentic_nb.engine.budget import Budget
from agentic_nb.engine.call import Call, Execution, Runner
from agentic_nb.engine.failures import failure, with_thread_note
from agentic_nb.engine.for_each import perform_each
from agentic_nb.engine.repeats import perform
from agentic_nb.engine.scheduler import Scheduler
from agentic_nb.engine.slots import Slots
from agentic_nb.engine.verdict import verdict
from agentic_nb.errors import Severity
from agentic_nb.events.kinds import ChildStarted, StepEnded, StepStarted
from agentic_nb.events.status import CANCELLED, FAILED, SKIPPED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.scope import Scope

_GRACE_SECONDS = 2  # For cancelled steps to clean up. After that we stop waiting for them.
_OVER_BUDGET = Outcome(SKIPPED, reason="the budget is used up", severity=Severity.FATAL)


class Executor:
    """One execution of one graph. Steps that have no runner are left out."""

    _is_driven = False  # Another engine may yet start a step.

    def __init__(
        self,
        definition: Definition,
        runners: Mapping[str, Runner],
        inputs: Mapping[str, Any],
        execution: Execution,
        parent: Call | None = None,
        shared: Mapping[str, Outcome] | None = None,
    ) -> None:
        """`shared` are the outcomes of steps that have run elsewhere."""
        self._shared = shared
        self._definition = definition
        self._runners = runners
        self._inputs = inputs
        self._execution = execution
        self._parent = parent
        execution.definition = definition
        self._prefix = f"{parent.item_path}/" if parent else ""
        self._batch = parent.batch if parent else None
        if definition.budget:
            spent = execution.journal.spent(self._prefix)
            execution.budget = Budget(definition.budget, execution.budget, spent)
        self._scheduler = Scheduler(definition, runners)
        self._outcomes: dict[str, Outcome] = {}
        self._running: dict[str, tuple[Call, asyncio.Task[None]]] = {}
        self._slots = Slots(definition.max_concurrency, parent.slots if parent else None)
        self._context = contextvars.copy_context()
        self._loop = asyncio.get_running_loop()
        self._done: asyncio.Future[None] = self._loop.create_future()

    async def run(self) -> Outcome:
        stopped_by = None
        try:
            if self._execution.stopping:
                self.cancel()
            else:
                self._begin()
            async with asyncio.timeout(self._definition.timeout):
                await self._done
        except TimeoutError:
            limit = f"{self._definition.timeout:g} s"
            stopped_by = Outcome(FAILED, error=f"The workflow timed out after {limit}.")
        except BaseException:
            await self._stop()
            raise
        if stopped_by or self._execution.stopping:
            await self._stop()
            stopped_by = stopped_by or Outcome(CANCELLED)
        stopped_by = stopped_by or self._stop_by_budget()
        scope = Scope(self._inputs, self._outcomes, self._definition.context)
        return verdict(self._definition, scope, stopped_by, self._execution.redact)

    @classmethod
    def inside(
        cls,
        call: Call,
        graph: Definition,
        runners: Mapping[str, Runner],
        inputs: Mapping[str, Any],
        shared: Mapping[str, Outcome] | None = None,
    ) -> "Executor":
        """For a graph that runs as part of a step, on the same event stream."""
        call.execution.emit(ChildStarted(call.path, call.index, list(graph.steps)))
        return cls(graph, runners, inputs, call.execution.for_child(), call, shared)

    def cancel(self) -> None:
        """From here on nothing starts, and `run` winds down."""
        self._execution.stopping = True
        if not self._done.done():
            self._done.set_result(None)

    def _begin(self) -> None:
        self._advance(self._scheduler.roots())

    def _stop_by_budget(self) -> Outcome | None:
        """Whatever `on_error` says, a graph that its budget cut short has failed."""
        budget = self._execution.budget
        if not (budget and budget.refusal):
            return None
        if all(outcome.severity is not Severity.FATAL for outcome in self._outcomes.values()):
            return None
        # A child's own budget running out says nothing of the next item's.
        outer = self._parent and self._parent.execution.budget
        severity = Severity.FATAL if outer and outer.refusal else Severity.FINAL
        return Outcome(FAILED, error=budget.refusal, severity=severity)

    def _advance(self, ready: list[Step]) -> None:
        for step in ready:  # The list grows as skips cascade.
            call = Call(
                self._inputs,
                self._outcomes,
                self._definition.context,
                step=step,
                path=self._prefix + step.name,
                execution=self._execution,
                parent=self._parent,
                batch=self._batch,
            )
            if outcome := self._outcome_without_running(call):
                ready += self._settle(step, outcome)
            elif self._runners[step.name].holds_slot:
                self._slots.queue.append((self._start, call))
            else:
                call.slots = Slots(sys.maxsize, lender=self._slots)
                self._start(call)
        self._slots.fill()
        if not (self._running or self._slots.queue or self._is_driven or self._done.done()):
            self._done.set_result(None)

    def _outcome_without_running(self, call: Call) -> Outcome | None:
        step = call.step
        if reason := self._scheduler.obstacle(step):
            return Outcome(SKIPPED, reason=reason)
        if self._shared and step.name in self._shared:
            self._execution.emit(StepStarted(call.path, time()))
            return self._shared[step.name]
        if step.when is None and self._execution.sample is None:
            return None
        runner, sample = self._runners[step.name], self._execution.sample
        stop = sample.stop_before(call, runner) if sample else None
        try:
            condition = step.when is None or step.when(call)
            return (None if condition else runner.bypass(call, condition)) or stop
        except Exception as error:
            return failure(call, error)

    def _start(self, call: Call) -> None:
        # By default a task would inherit the context of whichever step happened to end last.
        task = self._loop.create_task(self._work(call), context=self._context.copy())
        self._running[call.step.name] = call, task

    async def _work(self, call: Call) -> None:
        step, execution = call.step, self._execution
        runner = self._runners[step.name]
        try:
            if execution.stopping:
                return
            if execution.budget and execution.budget.refusal:
                outcome = _OVER_BUDGET
            else:
                execution.emit(StepStarted(call.path, time()))
                recalled = execution.recall and execution.recall(call)
                outcome = await (
                    recalled or (perform_each if step.for_each else perform)(runner, call)
                )
                if packing := execution.journal.pack(outcome):
                    await packing
            if self._running.pop(step.name, None) is None:
                return  # It ignored its cancellation, and the run has ended without it.
            self._slots.free += runner.holds_slot
            ready = self._settle(step, outcome)
            if not execution.stopping:
                self._advance(ready)
        except asyncio.CancelledError:
            self.cancel()
        except Exception as error:  # A fault in the engine must not leave the run hanging.
            if not self._done.done():
                self._done.set_exception(error)

    def _settle(self, step: Step, outcome: Outcome) -> list[Step]:
        self._outcomes[step.name] = outcome
        self._execution.emit(StepEnded(self._prefix + step.name, time(), outcome))
        return self._scheduler.settle(step, outcome)

    async def _stop(self) -> None:
        self._execution.stopping = True
        self._slots.queue.clear()
        tasks = [task for _, task in self._running.values()]
        for task in tasks:
            task.cancel()
        try:
            if tasks:
                await asyncio.wait(tasks, timeout=_GRACE_SECONDS)
        finally:
            self._slots.close()
            for name, step in self._definition.steps.items():
                if name in self._running:
                    call, _ = self._running.pop(name)
                    self._settle(step, with_thread_note(call, Outcome(CANCELLED)))
                elif name not in self._outcomes:
                    self._settle(step, Outcome(CANCELLED))
