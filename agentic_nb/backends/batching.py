"""Sends a step's items to a place. Quick ones go many at a time, and slow ones singly."""

import asyncio
import contextvars
import sys
from collections import deque
from dataclasses import dataclass, field
from functools import partial
from math import ceil
from typing import Any

from agentic_nb.backends.on_cluster import OnCluster, Stayed
from agentic_nb.backends.orders import Order, Place, Print, Reply, Result, Suspected
from agentic_nb.backends.packing import Packer
from agentic_nb.backends.pickling import loads
from agentic_nb.engine.call import Call
from agentic_nb.engine.failures import bare_failure, summary_of
from agentic_nb.engine.for_each import not_started
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Step
from agentic_nb.threads import start_in_thread

_ORDER_SECONDS = 0.25  # Long beside the milliseconds that sending one costs.
_MOST_ITEMS = 256
_GROWTH = 4
_ORDERS_PER_SLOT = 2  # The next one is there when a worker comes free.
_STOPPING_SECONDS = 0.5
_ASYNC_STOPPING_SECONDS = 30  # It will stop, however busy its machine is.


@dataclass(slots=True, eq=False)
class _Request:
    call: Call
    inputs: dict[str, Any]
    answer: asyncio.Future[Result]
    began: asyncio.Future[None] | None  # Only if a timeout waits for it.
    context: contextvars.Context = field(default_factory=contextvars.copy_context)
    flight: "_Flight | None" = None
    goes_alone: bool = False  # With no other under way, so that a fault is surely its own.
    shown: int = 0  # Of its prints.

    def show(self, start: int, prints: list[Print]) -> None:
        if self.began and not self.began.done():
            self.began.set_result(None)
        if start <= self.shown and not self.answer.done():
            for stream, text in prints[self.shown - start :]:
                self.context.run(getattr(sys, stream).write, text)
            self.shown = max(self.shown, start + len(prints))

    def settle(self, result: Result) -> None:
        if not self.answer.done():
            self.show(0, result.prints)
            self.answer.set_result(result)

    def end_with(self, outcome: Outcome) -> None:
        self.settle(Result(None, outcome, [], 0))


@dataclass(slots=True)
class _Flight:
    requests: list[_Request]
    task: asyncio.Task[None]

    @property
    def running(self) -> bool:
        return not self.task.done()

    async def stop_if_unwanted(self, patience: float) -> None:
        if not self.task.cancelling() and all(each.answer.done() for each in self.requests):
            self.task.cancel()
        await asyncio.wait([self.task], timeout=patience)


class Batcher:
    def __init__(
        self, step: Step, place: Place, packer: Packer, may_stay: bool, is_async: bool
    ) -> None:
        self._place = place
        self._packer = packer
        self._keeping = step.outputs if may_stay else None
        self._is_timed = step.timeout is not None
        self._stops_at_failure = not (step.continues_on_error or step.retry.attempts)
        self._awaits_stopping = is_async and step.retry.attempts > 0  # So that it can be retried.
        self._waiting: deque[_Request] = deque()
        self._flights: dict[asyncio.Task[None], _Flight] = {}
        self._size = 1
        self._is_due = False
        self._loop = asyncio.get_running_loop()

    async def perform(self, call: Call, inputs: dict[str, Any]) -> Result:
        began = self._loop.create_future() if self._is_timed else None
        request = _Request(call, inputs, self._loop.create_future(), began)
        self._waiting.append(request)
        self._send_soon()
        try:
            if began:
                with call.off_the_clock():
                    await began
            return await request.answer
        except asyncio.CancelledError:
            request.answer.cancel()
            if flight := request.flight:
                call.leave_running(flight)
                is_patient = self._awaits_stopping and not call.execution.stopping
                patience = _ASYNC_STOPPING_SECONDS if is_patient else _STOPPING_SECONDS
                await flight.stop_if_unwanted(patience)
            raise

    def _send_soon(self) -> None:
        """Not at once, so that the items that start in this turn of the loop can go together."""
        if not self._is_due:
            self._is_due = True
            self._loop.call_soon(self._send)

    def _send(self) -> None:
        self._is_due = False
        while (room := self._place.slots * _ORDERS_PER_SLOT - len(self._flights)) > 0:
            if not (requests := self._take(min(self._size, ceil(len(self._waiting) / room)))):
                return
            flight = _Flight(requests, self._loop.create_task(self._fly(requests)))
            self._flights[flight.task] = flight
            flight.task.add_done_callback(self._land)
            for request in requests:
                request.flight = flight

    def _take(self, most: int) -> list[_Request]:
        taken: list[_Request] = []
        other = next((flight.requests[0] for flight in self._flights.values()), None)
        while self._waiting and len(taken) < most:
            beside = taken[0] if taken else other
            if beside and (beside.goes_alone or self._waiting[0].goes_alone):
                break
            request = self._waiting.popleft()
            if not request.call.whole.takes_items:
                request.end_with(not_started())
            elif not request.answer.done():
                taken.append(request)
        return taken

    def _land(self, task: asyncio.Task[None]) -> None:
        del self._flights[task]
        self._send_soon()

    async def _fly(self, requests: list[_Request]) -> None:
        try:
            reply = await self._carry_out(requests)
        except Exception as error:
            is_everyones = isinstance(error, StepFailure) and error.severity is Severity.FATAL
            is_unclear = len(requests) > 1 or isinstance(error, Suspected)
            if is_unclear and not (is_everyones or requests[0].goes_alone):
                self._take_back(requests, goes_alone=True)
            else:
                _fail(requests, error)
            return
        try:
            results: list[Result] = await start_in_thread(partial(loads, reply.results)).result()
        except Exception as error:
            message = f"The worker's result can't be loaded here: {summary_of(error)}"
            _fail(requests, StepFailure(message, Severity.FINAL))
        else:
            self._deliver(requests, results, reply)

    async def _carry_out(self, requests: list[_Request]) -> Reply:
        items = [request.inputs for request in requests]
        later = self._waiting[-1].inputs if self._waiting else items[0]
        parcel, data, on_cluster = await self._packer.pack(items, later)
        keeping = self._keeping if len(items) == 1 else None
        order = Order(
            data, self._packer.is_for_many, self._is_timed, self._stops_at_failure, keeping
        )

        def tell(position: int, start: int, prints: list[Print]) -> None:
            requests[position].show(start, prints)

        return await self._place.carry_out(parcel, order, on_cluster, tell)

    def _deliver(self, requests: list[_Request], results: list[Result], reply: Reply) -> None:
        fitting = int(_ORDER_SECONDS * len(results) / max(reply.seconds, 1e-6))
        most = 1 if self._is_timed else min(self._size * _GROWTH, _MOST_ITEMS)
        self._size = max(1, min(fitting, most))
        for request, result in zip(requests, results, strict=False):
            if type(result.value) is Stayed:
                self._size = 1  # Only a result that has its task to itself can stay.
                result = result._replace(value=OnCluster(reply.future, result.value))
            request.settle(result)
        self._take_back(requests[len(results) :])

    def _take_back(self, requests: list[_Request], goes_alone: bool = False) -> None:
        for request in requests:
            request.flight = None
            request.goes_alone |= goes_alone
        self._waiting.extendleft(reversed(requests))


def _fail(requests: list[_Request], error: Exception) -> None:
    for request in requests:
        request.end_with(bare_failure(error))
