"""Keeps all the calls to one model within its limits, and within what it turns out to bear."""

import asyncio
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from agentic_nb.models.allowance import Allowance
from agentic_nb.settings.schema import ModelOptions

_FORGET_AFTER = 60.0
_POLL_SECONDS = 0.005
_CROWDED_SECONDS = 0.05
_GROWTH = 0.1


@dataclass(slots=True)
class _Lane:
    """One event loop's calls. Only the first in its queue watches for room."""

    queue: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    in_flight: int = 0


@dataclass(slots=True, eq=False)
class Ticket:
    at: float
    counted_at: float  # By the allowance.
    tokens: int
    lane: _Lane


class Throttle:
    """Shared by every thread of the process, so it polls where one loop could have used events."""

    def __init__(self, allowance: Allowance) -> None:
        self.allowance = allowance
        self.in_flight = 0
        self.concurrency = math.inf
        self._last_cut = self._last_refusal = -math.inf
        self._lanes: dict[asyncio.AbstractEventLoop, _Lane] = {}
        self._lock = threading.Lock()

    @property
    def is_crowded(self) -> bool:
        return monotonic() < self._last_refusal + _CROWDED_SECONDS or self.allowance.pause_left > 0

    async def enter(
        self, limits: ModelOptions, tokens: int, is_still_wanted: Callable[[], bool]
    ) -> Ticket | None:
        """Waits its turn. `tokens` is an estimate, which `leave` corrects."""
        lane = self._lanes.setdefault(asyncio.get_running_loop(), _Lane())
        lane.users += 1
        ticket = None
        try:
            async with lane.queue:
                while not (ticket := self._admit(lane, limits, tokens)) and is_still_wanted():
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            if ticket is None:
                self._quit(lane)
        return ticket

    def leave(self, ticket: Ticket, tokens: int | None, was_sent: bool = True) -> None:
        with self._lock:
            self.in_flight -= 1
            ticket.lane.in_flight -= 1
        self._quit(ticket.lane)
        excess = tokens - ticket.tokens if tokens is not None and ticket.tokens else 0
        self.allowance.correct(ticket.counted_at, 0 if was_sent else -1, excess)

    def speed_up(self) -> None:
        self.concurrency += max(_GROWTH, 1 / self.concurrency)

    def slow_down(self, ticket: Ticket) -> None:
        with self._lock:
            if ticket.at > self._last_cut:  # One cut for all that were sent at the old pace.
                self.concurrency = max(1, min(self.concurrency, self.in_flight) / 2)
                self._last_cut = monotonic()

    def _admit(self, lane: _Lane, limits: ModelOptions, tokens: int) -> Ticket | None:
        with self._lock:
            now = monotonic()
            if now > self._last_cut + _FORGET_AFTER:
                self.concurrency = math.inf
            # Each loop may have one call: `wf.run` can freeze the loop that has the rest.
            is_full = lane.in_flight and self.in_flight + 1 > self.concurrency
            if is_full or (counted_at := self.allowance.take(limits, tokens)) is None:
                self._last_refusal = now
                return None
            self.in_flight += 1
            lane.in_flight += 1
            return Ticket(now, counted_at, tokens, lane)

    def _quit(self, lane: _Lane) -> None:
        lane.users -= 1
        if not lane.users:
            del self._lanes[asyncio.get_running_loop()]
