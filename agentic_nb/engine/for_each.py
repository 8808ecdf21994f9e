"""`for_each`: one outcome per item, in input order, whatever order they finish in."""

import asyncio
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.failures import failure, with_thread_note
from agentic_nb.engine.repeats import perform
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.kinds import ItemEnded, ItemsCounted
from agentic_nb.events.status import CANCELLED, FAILED, REJECTED, SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Decision, Outcome
from agentic_nb.spec import frames
from agentic_nb.spec.definition import ModelAction, Step
from agentic_nb.spec.value_types import type_of, with_article

_NOT_STARTED = Outcome(SKIPPED, reason="the step stopped before this item")


async def perform_each(runner: Runner, call: Call) -> Outcome:
    try:
        source, items = _items(call)
        return _combined(call.step, source, await _Batch(runner, call, items).run())
    except Exception as error:
        return failure(call, error)


def outcome_for_all(call: Call, outcome_of: Callable[[Call], Outcome]) -> Outcome:
    """The shape that `perform_each` gives, for items that need no running."""
    source, items = _items(call)
    outcomes = [outcome_of(call.for_item(index, item)) for index, item in enumerate(items)]
    return _combined(call.step, source, outcomes)


def _items(call: Call) -> tuple[Any, Sequence[Any]]:
    assert call.step.for_each is not None
    source = call.step.for_each(call)
    if frames.is_frame(source):
        _refuse_overwrite(source, call.step.outputs)
    if frames.is_frame(source) or frames.is_vector(source):
        return source, frames.as_list(source)
    if isinstance(source, list | tuple | range):
        return source, tuple(source)  # A step may change the list that it is going through.
    remedy = " For no items, write coalesce(…, [])." if source is None else ""
    raise StepFailure(f"for_each needs a list, but got {with_article(type_of(source))}.{remedy}")


class _Batch:
    """A few workers draw from one iterator, so a million items don't need a million tasks."""

    def __init__(self, runner: Runner, call: Call, items: Sequence[Any]) -> None:
        self._runner = runner
        self._call = call
        self._outcomes = [_NOT_STARTED] * len(items)
        self._unstarted: Iterator[tuple[int, Any]] = enumerate(items)

    async def run(self) -> list[Outcome]:
        call = self._call
        call.execution.emit(ItemsCounted(call.path, len(self._outcomes)))
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(min(call.step.concurrency, len(self._outcomes))):
                    workers.create_task(self._work())
        finally:
            for index, outcome in enumerate(self._outcomes):
                if outcome is _NOT_STARTED:
                    call.execution.emit(ItemEnded(call.path, index, 0, outcome))
        if call.execution.stopping:
            raise asyncio.CancelledError
        return self._outcomes

    async def _work(self) -> None:
        call = self._call
        while not call.execution.stopping and (entry := next(self._unstarted, None)):
            outcome = await self._perform(*entry)
            is_setback = outcome.status in (FAILED, REJECTED) or outcome.severity is Severity.FATAL
            if is_setback and not call.step.tolerates(outcome):
                self._unstarted = iter(())  # Items in flight may finish: they are paid for.

    async def _perform(self, index: int, item: Any) -> Outcome:
        call = self._call.for_item(index, item)
        started = time.perf_counter()
        try:
            # A task of its own gives each item its own context, and lets other work in between.
            self._outcomes[index] = await asyncio.create_task(self._item(call))
        except asyncio.CancelledError:
            self._outcomes[index] = with_thread_note(call, Outcome(CANCELLED))
            raise
        finally:
            seconds = time.perf_counter() - started
            call.execution.emit(ItemEnded(call.path, index, seconds, self._outcomes[index]))
        return self._outcomes[index]

    async def _item(self, call: Call) -> Outcome:
        if call.execution.stopping:
            raise asyncio.CancelledError
        return await perform(self._runner, call)


def _combined(step: Step, source: Any, outcomes: list[Outcome]) -> Outcome:
    setback = _setback(step, outcomes)
    decisions = [o.decision if isinstance(o.decision, Decision) else None for o in outcomes]
    decision = decisions if step.guards_dependents or any(decisions) else None
    if setback and not (setback.status is REJECTED and step.continues_on_error):
        return replace(setback, decision=decision)
    result: Any = [outcome.result for outcome in outcomes]
    outputs = _columns(step, outcomes)
    if frames.is_frame(source):
        added = outputs or {step.name: result}
        _refuse_overwrite(source, added)
        result = frames.with_columns(source, added)
    return replace(
        setback or Outcome(SUCCEEDED),
        result=result,
        outputs=outputs,
        decision=decision,
        exhausted=any(outcome.exhausted for outcome in outcomes),
        model=_models(outcomes) if isinstance(step.action, ModelAction) else None,
    )


def _models(outcomes: list[Outcome]) -> list[str | None]:
    return [outcome.model if isinstance(outcome.model, str) else None for outcome in outcomes]


def _setback(step: Step, outcomes: list[Outcome]) -> Outcome | None:
    """The item that keeps the whole step from succeeding, if there is one."""
    if fatal := next((o for o in outcomes if o.severity is Severity.FATAL), None):
        done = sum(outcome.status is SUCCEEDED for outcome in outcomes)
        reason = f"Stopped with {done:,} of {len(outcomes):,} items done. {fatal.error}"
        return Outcome(fatal.status, error=reason, severity=Severity.FATAL)
    tolerant = step.continues_on_error and not step.guards_dependents
    order = (FAILED, WAITING, REJECTED) if step.continues_on_error else (FAILED, REJECTED, WAITING)
    for status in (CANCELLED, WAITING) if tolerant else (CANCELLED, *order):
        found = [index for index, outcome in enumerate(outcomes) if outcome.status is status]
        if found:
            first = outcomes[found[0]]
            others = f" (and {len(found) - 1} more)" if len(found) > 1 else ""
            error = f"Item {found[0]}{others}: {first.error}" if first.error else None
            return Outcome(status, error=error, traceback=first.traceback, severity=first.severity)
    return None


class _NullColumns(dict[str, list[None]]):
    """Where no item gave a result and none is declared, any field is a list of nulls."""

    def __init__(self, length: int) -> None:
        self._length = length

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> list[None]:
        return [None] * self._length


def _columns(step: Step, outcomes: list[Outcome]) -> Mapping[str, list[Any]]:
    given = [outcome.outputs for outcome in outcomes if outcome.outputs is not None]
    if not given and not step.outputs:
        return _NullColumns(len(outcomes))
    names = step.outputs or dict.fromkeys(name for outputs in given for name in outputs)
    return {name: [(o.outputs or {}).get(name) for o in outcomes] for name in names}


def _refuse_overwrite(frame: Any, added: Mapping[str, Any]) -> None:
    if taken := [str(name) for name in added if name in frame.columns]:
        raise StepFailure(
            f"The table already has a column named {', '.join(taken)}. "
            "Give the output another name, or declare only the new ones under `outputs`."
        )
