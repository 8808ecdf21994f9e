"""Lets another engine say when each step of a graph starts. All else stays the executor's."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from agentic_nb.engine.call import Execution, Runner
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.failures import summary_of
from agentic_nb.events.status import FAILED, PENDING, Status
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition, Step


class Steps(Protocol):
    """What an engine is given."""

    needs: Mapping[str, tuple[str, ...]]  # For each step, the steps that must end before it.

    async def run(self, name: str) -> Status:
        """Runs or skips a step, once. It stays `pending` if those that it needs have not ended."""


Engine = Callable[[Steps], Awaitable[object]]


class SteppedExecutor(Executor):
    def __init__(
        self,
        engine: Engine,
        definition: Definition,
        runners: Mapping[str, Runner],
        inputs: Mapping[str, Any],
        execution: Execution,
    ) -> None:
        super().__init__(definition, runners, inputs, execution)
        self._engine = engine
        self._ready = {step.name: step for step in self._scheduler.roots()}
        self._endings: dict[str, asyncio.Event] = {}
        self._fault: str | None = None

    async def run(self) -> Outcome:
        driver = asyncio.create_task(self._drive())
        try:
            outcome = await super().run()
        finally:
            driver.cancel()
            await asyncio.wait([driver])
        if self._fault:
            return replace(outcome, status=FAILED, error=self._execution.redact(self._fault))
        return outcome

    async def run_step(self, name: str) -> Status:
        if name in self._ready and not self._execution.stopping:
            self._endings[name] = asyncio.Event()
            self._advance([self._ready.pop(name)])
        if name in self._endings:
            await self._endings[name].wait()
        return self._outcomes[name].status if name in self._outcomes else PENDING

    def _begin(self) -> None:
        self._is_driven = True

    async def _drive(self) -> None:
        try:
            await self._engine(_Steps(self._definition, self.run_step))
        except Exception as error:
            self._fault = f"The engine failed: {summary_of(error)}"
            self.cancel()
        else:
            self._is_driven = False
            self._advance([])

    def _settle(self, step: Step, outcome: Outcome) -> list[Step]:
        self._ready |= {ready.name: ready for ready in super()._settle(step, outcome)}
        if step.name in self._endings:
            self._endings[step.name].set()
        return []


class _Steps:
    def __init__(self, definition: Definition, run: Callable[[str], Awaitable[Status]]) -> None:
        self.needs: Mapping[str, tuple[str, ...]] = {
            name: step.needs for name, step in definition.steps.items()
        }
        self._run = run

    async def run(self, name: str) -> Status:
        return await self._run(name)
