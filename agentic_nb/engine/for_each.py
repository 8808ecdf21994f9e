"""`for_each`: one outcome per item, in input order, whatever order they finish in."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.combining import combined, refuse_overwrite
from agentic_nb.engine.failures import failure, with_thread_note
from agentic_nb.engine.item_source import ItemSource
from agentic_nb.engine.repeats import perform
from agentic_nb.errors import Severity
from agentic_nb.events.kinds import ItemDrawn, ItemEnded, ItemsCounted
from agentic_nb.events.status import CANCELLED, FAILED, REJECTED, SKIPPED, SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec import frames

_NOT_STARTED = Outcome(SKIPPED, reason="the step stopped before this item")


def not_started() -> Outcome:
    """For a runner that queues items, and finds that the step no longer takes any."""
    return replace(_NOT_STARTED)


async def perform_each(runner: Runner, call: Call) -> Outcome:
    try:
        source = _source(runner, call)
        with contextlib.closing(source):
            outcomes = await _Batch(runner, call, source).run()
        return combined(call.step, source.value, outcomes)
    except Exception as error:
        return failure(call, error)


def outcome_for_all(runner: Runner, call: Call, outcome_of: Callable[[Call], Outcome]) -> Outcome:
    """The shape that `perform_each` gives, for items that need no running."""
    source = _source(runner, call)
    outcomes = [outcome_of(call.for_item(*entry)) for entry in source.at_once()]
    return combined(call.step, source.value, outcomes)


def _source(runner: Runner, call: Call) -> ItemSource:
    assert call.step.for_each is not None
    sample = call.execution.sample
    source = ItemSource(call.step.for_each(call), sample.size if sample else None)
    if frames.is_frame(source.value):
        refuse_overwrite(source.value.columns, runner.columns(call.step))
    return source


class _Batch:
    """A few workers draw from one source, so a million items don't need a million tasks."""

    def __init__(self, runner: Runner, call: Call, source: ItemSource) -> None:
        self._runner = runner
        self._call = call
        self._source = source
        self._outcomes = [_NOT_STARTED] * (source.count or 0)
        self._error: Exception | None = None
        # An undeclared output shows only in the first result.
        self._frame = source.value if frames.is_frame(source.value) else None
        call.fills_table = self._frame is not None
        call.batch = {} if call.batch is None else call.batch

    async def run(self) -> list[Outcome]:
        call, source = self._call, self._source
        labels = None if source.labels is None else Outcome(SUCCEEDED, source.labels, {})
        if labels and (packing := call.execution.journal.pack(labels)):
            await packing
        call.execution.emit(ItemsCounted(call.path, len(self._outcomes), source.available, labels))
        workers = call.step.concurrency if source.count is None else source.count
        try:
            async with asyncio.TaskGroup() as group:
                for _ in range(min(call.step.concurrency, workers)):
                    group.create_task(self._work())
        finally:
            for index, outcome in enumerate(self._outcomes):
                if outcome is _NOT_STARTED:
                    call.execution.emit(ItemEnded(call.path, index, 0, outcome))
        if call.execution.stopping:
            raise asyncio.CancelledError
        if self._error:
            raise self._error
        return self._outcomes

    async def _work(self) -> None:
        """Items in flight when the batch closes may finish: they are paid for."""
        call, source = self._call, self._source
        try:
            while call.takes_items and not call.execution.stopping:
                entry = await self._draw() if source.count is None else source.next()
                if entry is None:
                    return
                self._take_note(await self._perform(*entry))
        except Exception as error:
            call.takes_items, self._error = False, self._error or error

    async def _draw(self) -> tuple[int, Any] | None:
        if entry := await self._source.draw():
            self._outcomes.append(_NOT_STARTED)
            self._call.execution.emit(ItemDrawn(self._call.path))
        return entry if self._call.takes_items else None

    def _take_note(self, outcome: Outcome) -> None:
        if outcome.status is not SUCCEEDED:
            is_setback = outcome.status in (FAILED, REJECTED) or outcome.severity is Severity.FATAL
            self._call.takes_items &= not is_setback or self._call.step.tolerates(outcome)
        elif (frame := self._frame) is not None:
            self._frame = None
            refuse_overwrite(frame.columns, outcome.outputs or [self._call.step.name])

    async def _perform(self, index: int, item: Any) -> Outcome:
        call = self._call.for_item(index, item)
        started = time.perf_counter()
        try:
            # A task of its own gives each item its own context, and lets other work in between.
            await asyncio.create_task(self._item(call, index))
        except asyncio.CancelledError:
            if self._outcomes[index] is _NOT_STARTED:
                self._outcomes[index] = with_thread_note(call, Outcome(CANCELLED))
            raise
        finally:
            seconds = time.perf_counter() - started - call.waited
            call.execution.emit(ItemEnded(call.path, index, seconds, self._outcomes[index]))
        return self._outcomes[index]

    async def _item(self, call: Call, index: int) -> None:
        if call.execution.stopping:
            raise asyncio.CancelledError
        recalled = call.execution.recall and call.execution.recall(call)
        outcome = self._outcomes[index] = await (recalled or perform(self._runner, call))
        if packing := call.execution.journal.pack(outcome):
            await packing
