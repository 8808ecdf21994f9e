"""Sends orders to a Dask cluster, as a task each."""

import asyncio
import contextlib
import uuid
import weakref
from collections.abc import Coroutine, Mapping
from dataclasses import replace
from time import monotonic
from typing import Any, ClassVar, TypeVar

import dask
from distributed import Client, Future, KilledWorker

from agentic_nb.backends.dask import tasks
from agentic_nb.backends.orders import Order, Parcel, Reply, Suspected, Tell
from agentic_nb.engine.failures import summary_of
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.threads import on_this_loop

T = TypeVar("T")

_RECOUNT_SECONDS = 1
_listeners: dict[str, Tell] = {}  # By order. A client has one handler for all its runs.


class Cluster:
    in_use: ClassVar[weakref.WeakSet["Cluster"]] = weakref.WeakSet()

    def __init__(self, client: Client, slots: int) -> None:
        self.slots = max(slots, 1)
        self.client = client
        self.in_use.add(self)
        self._counted = monotonic()
        self._parcels: weakref.WeakKeyDictionary[Parcel, Future[Any]] = weakref.WeakKeyDictionary()
        self._halting: set[asyncio.Task[Any]] = set()
        self._topic = f"agentic-nb-{client.id}"
        if self._topic not in client._event_handlers:
            client.subscribe_topic(self._topic, _on_news)

    async def carry_out(
        self, parcel: Parcel, order: Order, on_cluster: Mapping[str, Any], tell: Tell
    ) -> Reply:
        _listeners[order.token] = on_this_loop(tell)
        try:
            return await self._on_its_loop(self._compute(parcel, order, on_cluster))
        except asyncio.CancelledError:
            await self._halt(order)
            raise
        finally:
            del _listeners[order.token]

    async def close(self) -> None:
        self.in_use.discard(self)
        self._parcels.clear()
        for task in self._halting:
            task.cancel()

    async def _on_its_loop(self, work: Coroutine[Any, Any, T]) -> T:
        """There the client's calls don't block, so no order needs a thread."""
        if self.client.status != "running":
            work.close()
            raise _gone(f"its client is {self.client.status}")
        loop = self.client.loop.asyncio_loop  # type: ignore[union-attr]
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, loop))

    async def _compute(self, parcel: Parcel, order: Order, on_cluster: Mapping[str, Any]) -> Reply:
        submit, whole, brief = self.client.submit, None, None
        try:
            arguments = self._sent(parcel), order, self._topic, dict(on_cluster)
            whole = brief = submit(tasks.carry_out, *arguments, key=f"agentic_nb-{order.token}")
            if order.keeping is not None:
                brief = submit(tasks.without_kept, whole, key=f"agentic_nb_reply-{order.token}")
            await self._recount()
            reply: Reply = await brief
            return replace(reply, future=whole)
        except KilledWorker as killed:
            raise Suspected(
                f"{killed.allowed_failures + 1} Dask workers died on it in turn. "
                "It may crash Python, or need more memory than a worker has."
            ) from None
        except asyncio.CancelledError:
            for future in filter(None, (brief, whole)):
                future.release()
            raise
        except Exception as error:
            raise _gone(summary_of(error)) from None

    def _sent(self, parcel: Parcel) -> "Future[Any]":
        """As a task, since scattered data would be lost with its worker."""
        if parcel not in self._parcels:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                key = f"agentic_nb_function-{uuid.uuid4().hex}"
                self._parcels[parcel] = self.client.submit(Parcel, parcel.data, key=key)
        return self._parcels[parcel]

    async def _recount(self) -> None:
        if monotonic() > self._counted + _RECOUNT_SECONDS:
            self._counted = monotonic()
            self.slots = max(sum((await self.client.nthreads()).values()), 1)

    async def _halt(self, order: Order) -> None:
        async def halt() -> None:
            await self.client.run(tasks.halt, order.token, on_error="ignore")

        task = asyncio.current_task()
        assert task
        self._halting.add(task)
        task.add_done_callback(self._halting.discard)
        with contextlib.suppress(Exception):  # Without a cluster nothing is running.
            await self._on_its_loop(halt())


def _on_news(event: tuple[float, Any]) -> None:
    token, *news = event[1]
    if tell := _listeners.get(token):
        tell(*news)


def _gone(cause: str) -> StepFailure:
    message = f"The Dask cluster failed: {cause.removesuffix('.')}."
    return StepFailure(f"{message} When it is back, resume the run.", Severity.FATAL)
