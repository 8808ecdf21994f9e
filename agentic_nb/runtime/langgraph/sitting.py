"""The part of a run that one invocation of its graph does. It resumes from the checkpoint."""

import asyncio
import contextvars
from collections.abc import Mapping
from graphlib import TopologicalSorter
from typing import Any

from langchain_core.runnables.config import var_child_runnable_config

from agentic_nb.engine.call import Call
from agentic_nb.engine.stepping import Steps
from agentic_nb.events.kinds import ItemEnded, StepEnded, item_path
from agentic_nb.events.status import FAILED, PENDING, SUCCEEDED, Status
from agentic_nb.events.values import Outcome
from agentic_nb.runtime import history
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.store.ledger import Ledger, Pages
from agentic_nb.store.values import loss_of

_under_way: set[asyncio.Task[None]] = set()  # Between two nodes nothing else may hold one.


class Sitting:
    def __init__(self, run: LiveRun, ledger: Ledger) -> None:
        self.run = run
        self.ledger = ledger
        self.loop = asyncio.get_running_loop()
        self._steps: asyncio.Future[Steps] = self.loop.create_future()
        self._is_over = asyncio.Event()
        self._visited: set[str] = set()
        self._settled: dict[str, Outcome] = {}
        run.engine = self._lend_steps
        # A runnable in a step must not take itself for a part of the node that came first.
        # That node's config also holds the seat, which must be free to go.
        context = contextvars.copy_context()
        context.run(var_child_runnable_config.set, None)
        self._task = self.loop.create_task(run.execute(), context=context)
        _under_way.add(self._task)
        self._task.add_done_callback(_under_way.discard, context=context)

    def go_on_after_gates(self, unstored: Mapping[str, Outcome]) -> None:
        """A resume would try failed work again, and repeat work whose result was not stored."""
        endings = _endings(self.run, unpacked=True)
        self._settled = {at: ended for at, ended in endings.items() if ended.status is FAILED}
        self._settled |= unstored
        self.run.recall(self._recall)

    def unstored(self) -> dict[str, Outcome]:
        """The results that only this process has."""
        return {
            place: ended
            for place, ended in _endings(self.run).items()
            if ended.status is SUCCEEDED
            and ended.outputs is not None
            and (ended.packed and loss_of(ended.packed[0]))
        }

    async def step(self, name: str) -> Status:
        await self._catch_up(self.run.subject.definition.steps[name].needs)
        return await self._run(name)

    async def finish(self) -> None:
        await self._catch_up(tuple(self.run.steps))
        self._is_over.set()
        await self._task

    def new_page(self) -> Pages:
        self.run.keeping.commit()
        return self.ledger.new_page(self.run.id)

    async def _lend_steps(self, steps: Steps) -> None:
        self._steps.set_result(steps)
        await self._is_over.wait()

    async def _run(self, name: str) -> Status:
        if not self._steps.done():
            either: list[asyncio.Future[Any]] = [self._steps, self._task]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        status = await self._steps.result().run(name) if self._steps.done() else PENDING
        self._visited.add(name)
        return status

    async def _catch_up(self, needed: tuple[str, ...]) -> None:
        """With the steps whose nodes ran in an earlier invocation. The journal has their work."""
        if self._visited.issuperset(needed):
            return
        definition = self.run.subject.definition
        above = {name: definition.steps[name].needs for name in definition.with_ancestors(needed)}
        for name in TopologicalSorter(above).static_order():
            await self._run(name)

    def _recall(self, call: Call) -> "asyncio.Future[Outcome] | None":
        around = call.whole.parent.and_around() if call.whole.parent else ()
        # Of a loop's rounds, only the last has left its outcome.
        if call.item_path not in self._settled or any(each.step.repeats for each in around):
            return None
        recalled: asyncio.Future[Outcome] = self.loop.create_future()
        recalled.set_result(self._settled[call.item_path])
        return recalled


def _endings(run: LiveRun, unpacked: bool = False) -> dict[str, Outcome]:
    last = {
        item_path(event.step, getattr(event, "item", None)): event.outcome
        for event in run.history()
        if isinstance(event, StepEnded | ItemEnded)
    }
    if unpacked:
        return {at: history.with_values(o, run.values) for at, o in last.items() if o.error}
    return last
