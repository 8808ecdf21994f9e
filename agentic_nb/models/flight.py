"""One request on the wire, and what its end tells the breaker, the throttle and the step."""

from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.messages import Reply
from agentic_nb.models.router import Lead, Search
from agentic_nb.models.throttle import Ticket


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
        is_probe = route.breaker.is_open
        if lead.is_left and (not is_probe or route.breaker.begin_probe(lead.is_last_resort)):
            return cls(lead, ticket, is_probe)
        route.throttle.withdraw(ticket)
        return None

    def end(self, ending: Reply | Fault | None) -> None:
        """`ending` is None if the call was cancelled."""
        route, tokens = self._standing.route, None
        if isinstance(ending, Reply):
            tokens = ending.tokens and ending.tokens.input + ending.tokens.output
            route.has_answered = True
            route.breaker.answered()
            route.throttle.speed_up()
            self._standing.succeeded()
        elif ending is not None:
            tokens = None if ending.billed else 0
            self._learn_from(ending)
        if self._is_probe:
            route.breaker.end_probe()
        self._standing.in_flight -= 1
        route.throttle.leave(self._ticket, tokens)

    def _learn_from(self, fault: Fault) -> None:
        route = self._standing.route
        if fault.kind in (Kind.DOWN, Kind.SILENT, Kind.UNREACHABLE):
            route.breaker.failed(fault.message, route.throttle.in_flight - 1)
        else:
            route.breaker.answered()
        if fault.kind in (Kind.BUSY, Kind.SILENT):
            route.throttle.slow_down(self._ticket)
            route.throttle.pause(fault.wait)
