"""One request on the wire, and what its end tells the breaker, the throttle and the step."""

import contextlib

from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.messages import Reply
from agentic_nb.models.router import Lead, Search
from agentic_nb.models.throttle import Ticket
from agentic_nb.store.base import StoreError


class Flight:
    def __init__(self, lead: Lead, ticket: Ticket, is_probe: bool) -> None:
        self._standing = lead.standing
        self._ticket = ticket
        self._is_probe = is_probe
        self._standing.in_flight += 1

    @classmethod
    async def begin(cls, search: Search, lead: Lead, tokens: int) -> "Flight | None":
        """Waits for room. Gives None if the search should choose again."""
        route = lead.route
        ticket = await route.throttle.enter(route.options, tokens, lambda: search.best() is lead)
        if ticket is None:
            return None
        flight = None
        try:
            is_probe = route.breaker.is_open
            if lead.is_left and (not is_probe or route.breaker.begin_probe(lead.is_last_resort)):
                flight = cls(lead, ticket, is_probe)
        finally:
            if flight is None:
                route.throttle.leave(ticket, 0, was_sent=False)
        return flight

    def end(self, ending: Reply | Fault | None) -> None:
        """`ending` is None if the call was cancelled."""
        route, tokens = self._standing.route, None
        self._standing.in_flight -= 1
        # A reply that is paid for must not be lost to the store's outage. The next commit tells.
        with contextlib.suppress(StoreError):
            try:
                if isinstance(ending, Reply):
                    tokens = ending.tokens and ending.tokens.input + ending.tokens.output
                    route.has_answered = True
                    route.throttle.speed_up()
                    self._standing.succeeded()
                    route.breaker.answered()
                elif ending is not None:
                    tokens = None if ending.billed else 0
                    self._learn_from(ending)
                if self._is_probe:
                    route.breaker.end_probe()
            finally:
                route.throttle.leave(self._ticket, tokens)

    def _learn_from(self, fault: Fault) -> None:
        route = self._standing.route
        if fault.kind in (Kind.DOWN, Kind.SILENT, Kind.UNREACHABLE):
            route.breaker.failed(fault.message, route.throttle.in_flight - 1)
        else:
            route.breaker.answered()
        if fault.kind in (Kind.BUSY, Kind.SILENT):
            route.throttle.slow_down(self._ticket)
            route.throttle.allowance.pause(fault.wait)
