"""One call to a chain of models: each try is paid for, sent and reported."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from agentic_nb.effects.reports import report_asking, report_ending
from agentic_nb.effects.spending import hold_for, limited_to, spent
from agentic_nb.effects.worst_case import likely_tokens
from agentic_nb.engine.budget import Amount
from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelCalled, Received, Sending, SpendHeld
from agentic_nb.events.values import Usage
from agentic_nb.models.chains import AUTO
from agentic_nb.models.connections import Connections
from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.flight import Flight
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.prices import Price, usage_of
from agentic_nb.models.route import Route
from agentic_nb.models.router import Lead, Search
from agentic_nb.spec.text import shorten

_LONGEST_FAULT = 1000

Ending = Reply | Fault | None  # None if it was cancelled.


@dataclass(slots=True)
class ModelCall:
    call: Call
    search: Search
    connections: Connections
    hide_keys: Callable[[str], str]
    commit: Callable[[], None]

    async def ask(self, request: Request) -> Reply:
        while True:
            lead = await self.search.next()
            try:
                if reply := await self._try(lead, request):
                    return reply
            except Fault as fault:
                self.search.failed(lead, fault)

    async def _try(self, lead: Lead, request: Request) -> Reply | None:
        """None if another route became the better one before anything was sent."""
        route, budget = lead.route, self.call.execution.budget
        with self.call.off_the_clock():
            await self.connections.connect(route.model.endpoint)
            if route.model.id == AUTO:
                await route.find_model(self.connections)
            price = await route.price(request.params)
            hold = await hold_for(budget, route, price, request) if budget else None
        usage, is_counted = Usage(), True
        try:
            tokens = likely_tokens(request) if route.options.tokens_per_minute else 0
            with self.call.off_the_clock():
                flight = await Flight.begin(self.search, lead, tokens)
            if flight is None:
                return None
            started = perf_counter()
            ending: Ending = None
            try:
                if hold:  # If the process dies now, the call still counts after a resume.
                    self._report_held(hold.worst)
                    await asyncio.sleep(0)  # So that calls which start together share a commit.
                    self.commit()
                ending = await self._send(route, hold.request if hold else request)
            finally:
                flight.end(ending)
                usage, is_counted = _usage(ending, price)
                self._report(lead, ending, usage, perf_counter() - started)
                if hold:
                    self._report_held(Amount().plus(hold.worst if is_counted else spent(usage), -1))
        finally:
            if hold:
                hold.settle(usage, is_counted)
        if isinstance(ending, Fault):
            raise ending
        if hold and hold.is_shortened and ending.stop == "truncated":
            # The budget cut it short, and will say so when it is asked for the usual length.
            return await self._try(lead, limited_to(request))
        return ending

    async def _send(self, route: Route, request: Request) -> Reply | Fault:
        call, on_text = self.call, report_asking(self.call, route.name, request)
        if call.execution.is_traced:
            asked = request.system, request.turns[-1].text, request.params
            call.execution.emit(Sending(call.path, call.index, route.name, *asked))
        try:
            reply = await self.connections.send(route.model, request, on_text)
        except Fault as fault:
            fault.message = shorten(self.call.execution.redact(fault.message), _LONGEST_FAULT)
            return fault
        reply.text = self.hide_keys(reply.text)
        if call.execution.is_traced:
            call.execution.emit(Received(call.path, call.index, reply.transcript, reply.stop))
        return reply

    def _report_held(self, amount: Amount) -> None:
        self.call.execution.emit(SpendHeld(self.call.path, self.call.index, amount))

    def _report(self, lead: Lead, ending: Ending, usage: Usage, seconds: float) -> None:
        call = self.call
        event = ModelCalled(call.path, call.index, lead.route.name, usage, seconds)
        if isinstance(ending, Reply):
            ending.usage, ending.seconds = usage, seconds
            reason = self.search.passed_over(lead)
            event.fallback_reason = reason and call.execution.redact(reason)
        else:
            event.error = f"{lead.route.label} {ending.message if ending else 'was cancelled'}"
        report_ending(call, event, ending.transcript if isinstance(ending, Reply) else "")


def _usage(ending: Ending, price: Price | None) -> tuple[Usage, bool]:
    """What a try used, and whether that is all of it."""
    if isinstance(ending, Reply):
        return usage_of(ending.tokens, price), ending.tokens is not None
    if ending is None or ending.billed:
        return usage_of(None, price), False
    return Usage(calls=int(ending.kind is not Kind.UNREACHABLE)), True
