"""A run's events, read from the store. So a slow client slows nothing, and none misses any."""

import asyncio
import time
from typing import Any

from pydantic import Field

from agentic_nb.events.public import as_public
from agentic_nb.events.status import WAITING, Status
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime.history import unpacked
from agentic_nb.server import stored
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routing import Message, Query, Request, Stream, route
from agentic_nb.server.service import Service
from agentic_nb.store.values import Unpacked, Values, is_large

_POLL_SECONDS, _SLOWEST_POLL_SECONDS = 0.02, 0.5
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 10


class Since(Query):
    after: int = Field(0, ge=0, description="The id of the last event that the client has.")


@route("GET /runs/{run}/events")
async def follow_run(request: Request, run: str, query: Since) -> Stream:
    """As server-sent events, or over a WebSocket. The last has the type `end`.

    The header Last-Event-ID does the same as `after`. The stream stays open at a gate.
    """
    last = request.headers.get("Last-Event-ID", "")
    if last and not (last.isascii() and last.isdecimal() and len(last) < 20):
        raise refusal(400, "Last-Event-ID must be the id of an event.")
    await request.service.in_thread(stored.summary_of, run)
    return _followed(request.service, _Reader(run, int(last) if last else query.after))


async def _followed(service: Service, reader: "_Reader") -> Stream:
    pause, last_sign = _POLL_SECONDS, time.monotonic()
    while True:
        messages, has_news, ending = await service.in_thread(reader.read, service.overlay())
        if messages or time.monotonic() > last_sign + _SECONDS_BETWEEN_SIGNS_OF_LIFE:
            last_sign = time.monotonic()
            yield messages
        if has_news:
            pause = _POLL_SECONDS
        elif ending:
            yield [Message("end", {"run": reader.run, "type": "end", "data": {"status": ending}})]
            return
        else:
            await asyncio.sleep(pause)
            pause = min(1.2 * pause, _SLOWEST_POLL_SECONDS)


class _Reader:
    def __init__(self, run: str, after: int) -> None:
        self.run = run
        self._after = after
        self._position = self._count = 0

    def read(self, overlay: stored.Overlay) -> tuple[list[Message], bool, Status | None]:
        """Also whether the store had any events, and the status if no more are to come."""
        summary, store = overlay(stored.summary_of(self.run)), stored.store()
        before = self._position
        events, self._position = store.news(self.run, before)
        values, messages = _SmallValues(store, self.run, Redactor(), 0), []
        for number, event in enumerate(events, start=self._count + 1):
            if number > self._after and (public := as_public(self.run, unpacked(event, values))):
                messages.append(Message(public.type, public, number))
        self._count += len(events)
        is_over = summary.status not in (Status.PENDING, Status.RUNNING, WAITING)
        return messages, self._position > before, summary.status if is_over else None


class _SmallValues(Values):
    def unpack(self, data: Any) -> Unpacked:
        return Unpacked("Left out for its size.") if is_large(data) else super().unpack(data)
