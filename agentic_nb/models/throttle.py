"""Keeps all the calls to one model within its limits, and within what it turns out to bear."""

import asyncio
import contextlib
import math
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic

from agentic_nb.settings.schema import ModelOptions

WINDOW = 61.0  # A minute, and a margin for the time that a request takes to arrive.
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
    tokens: int
    lane: _Lane


class Throttle:
    """Shared by every thread of the process, so it polls where one loop could have used events."""

    def __init__(self) -> None:
        self.in_flight = 0
        self.concurrency = math.inf
        self.paused_until = 0.0
        self._last_cut = self._last_refusal = -math.inf
        self._recent: deque[Ticket] = deque()
        self._recent_tokens = 0
        self._lanes: dict[asyncio.AbstractEventLoop, _Lane] = {}
        self._lock = threading.Lock()

    @property
    def is_crowded(self) -> bool:
        return monotonic() < max(self.paused_until, self._last_refusal + _CROWDED_SECONDS)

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

    def leave(self, ticket: Ticket, tokens: int | None) -> None:
        with self._lock:
            self.in_flight -= 1
            ticket.lane.in_flight -= 1
            if tokens is not None and self._recent and ticket.at >= self._recent[0].at:
                self._recent_tokens += tokens - ticket.tokens
                ticket.tokens = tokens
        self._quit(ticket.lane)

    def withdraw(self, ticket: Ticket) -> None:
        """For a request that was never sent."""
        self.leave(ticket, 0)
        with self._lock, contextlib.suppress(ValueError):
            self._recent.remove(ticket)

    def speed_up(self) -> None:
        self.concurrency += max(_GROWTH, 1 / self.concurrency)

    def slow_down(self, ticket: Ticket) -> None:
        with self._lock:
            if ticket.at > self._last_cut:  # One cut for all that were sent at the old pace.
                self.concurrency = max(1, min(self.concurrency, self.in_flight) / 2)
                self._last_cut = monotonic()

    def pause(self, seconds: float) -> None:
        with self._lock:
            self.paused_until = max(self.paused_until, monotonic() + seconds)

    def _admit(self, lane: _Lane, limits: ModelOptions, tokens: int) -> Ticket | None:
        with self._lock:
            now, recent = monotonic(), self._recent
            while recent and recent[0].at <= now - WINDOW:
                self._recent_tokens -= recent.popleft().tokens
            if now > self._last_cut + _FORGET_AFTER:
                self.concurrency = math.inf
            most_tokens = limits.tokens_per_minute or math.inf
            if (
                now < self.paused_until
                # Each loop may have one call: `wf.run` can freeze the loop that has the rest.
                or (lane.in_flight and self.in_flight + 1 > self.concurrency)
                or len(recent) >= (limits.requests_per_minute or math.inf)
                # A call that is larger than the whole limit goes alone.
                or (recent and self._recent_tokens + tokens > most_tokens)
            ):
                self._last_refusal = now
                return None
            ticket = Ticket(now, tokens, lane)
            recent.append(ticket)
            self._recent_tokens += tokens
            self.in_flight += 1
            lane.in_flight += 1
            return ticket

    def _quit(self, lane: _Lane) -> None:
        lane.users -= 1
        if not lane.users:
            del self._lanes[asyncio.get_running_loop()]
