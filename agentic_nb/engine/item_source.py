"""What a `for_each` goes through. Items are made as they are needed."""

import asyncio
import queue
import threading
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Set
from collections.abc import MappingView as View
from itertools import islice
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.spec import frames
from agentic_nb.spec.value_types import refuse_if_used, type_of, with_article
from agentic_nb.threads import Job

Entry = tuple[int, Any]


class ItemSource:
    def __init__(self, value: Any, limit: int | None) -> None:
        is_generator = isinstance(value, Iterator | AsyncIterator)
        refuse_if_used(value)
        items = value if is_generator else listed(value)
        self.available = None if is_generator else len(value)
        self.count = self.available and min(self.available, limit or self.available)
        self.value = value.head(limit) if limit and frames.is_frame(value) else value
        if isinstance(items, list | tuple):  # As they are now, so that `table` keeps its order.
            self.value = items
        self.labels = value.index[:limit] if hasattr(value, "iloc") else None
        self._limit = limit
        self._drawn = 0
        self._entries = (
            None if isinstance(items, AsyncIterator) else enumerate(islice(items, limit))
        )
        self._in_order = asyncio.Lock()
        self._errands: queue.SimpleQueue[Callable[[], None] | None] | None = None

    def at_once(self) -> Iterator[Entry]:
        if self._entries is None:
            raise StepFailure("This step can't go through an async generator. Give it a list.")
        return self._entries

    def next(self) -> Entry | None:
        return next(self.at_once(), None)

    async def draw(self) -> Entry | None:
        """From a generator, which may block, and may need to stay on one thread."""
        async with self._in_order:
            if self._entries is None:
                return await self._draw_async()
            if self._errands is None:
                self._errands = queue.SimpleQueue()
                threading.Thread(target=_serve, args=[self._errands], daemon=True).start()
            job = Job(self.next)
            self._errands.put(job.run)
            return await job.result()

    def close(self) -> None:
        if self._errands:
            self._errands.put(None)

    async def _draw_async(self) -> Entry | None:
        if self._drawn == self._limit or (item := await anext(self.value, self)) is self:
            return None
        self._drawn += 1
        return self._drawn - 1, item


def _serve(errands: queue.SimpleQueue[Callable[[], None] | None]) -> None:
    while errand := errands.get():
        errand()


def listed(value: Any) -> Any:
    if frames.has_rows(value):
        return frames.entries(value)
    if isinstance(value, Mapping):
        return [{"key": key, "value": entry} for key, entry in value.items()]
    if isinstance(value, Set) and not isinstance(value, View):
        raise StepFailure("for_each got a set, which has no order. Add `| sort` to it.")
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return value if isinstance(value, range) else tuple(value)  # A step may change the list.
    remedy = " For no items, write coalesce(…, [])." if value is None else ""
    raise StepFailure(f"for_each needs a list, but got {with_article(type_of(value))}.{remedy}")
