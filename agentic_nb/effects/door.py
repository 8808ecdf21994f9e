"""Every model call passes here, whoever makes it."""

from collections.abc import Callable, Sequence
from time import perf_counter

from agentic_nb.effects.spending import hold_for, limited_to
from agentic_nb.effects.worst_case import likely_tokens
from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelAsked, ModelCalled, ReplyGrew
from agentic_nb.events.values import Usage
from agentic_nb.guard.redaction import Redactor
from agentic_nb.models.chains import AUTO, PLACEHOLDER, Chains, Model
from agentic_nb.models.connections import Connections
from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.flight import Flight
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.placeholder import placeholder_reply
from agentic_nb.models.prices import Price, usage_of
from agentic_nb.models.route import Route
from agentic_nb.models.router import Lead, Search, Standing
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.text import shorten

# Local servers are given dummy keys such as "anything", and a reply may well use that word.
_SHORTEST_REAL_KEY = 16
_LONGEST_FAULT = 1000


class Door:
    def __init__(self, settings: Settings, redact: Redactor) -> None:
        self._values = settings.values
        self._chains = Chains(settings)
        self._routes: dict[Model, Route] = {}
        self._connections = Connections(settings.values.request_timeout)
        self._redact = redact
        self._hide_keys = Redactor()
        self._hide_keys.add_keys(settings.variables.keys_at_hand(), _SHORTEST_REAL_KEY)

    def chain(self, named: str | None, tier: int | None) -> list[Standing]:
        """The models for one step, in order. Empty for placeholder replies."""
        models = self._chains.choose(named, tier)
        for model in models:
            if model not in self._routes:
                self._routes[model] = Route(model, self._values.models)
                if key := model.endpoint.key:
                    self._redact.add_keys([key.value])
                    self._hide_keys.add_keys([key.value], _SHORTEST_REAL_KEY)
        return [Standing(self._routes[model]) for model in models]

    async def call_model(self, call: Call, chain: Sequence[Standing], request: Request) -> Reply:
        if not chain:
            return _placeholder(call, request)
        search = Search(chain, call.item_path, self._values.request_retries)
        while True:
            lead, is_last_resort = await search.next()
            try:
                if reply := await self._pay_for(call, search, lead, is_last_resort, request):
                    return reply
            except Fault as fault:
                search.failed(lead, fault)

    async def close(self) -> None:
        await self._connections.close()

    async def _pay_for(
        self, call: Call, search: Search, lead: Lead, is_last_resort: bool, request: Request
    ) -> Reply | None:
        """One try. None if the route went bad before anything was sent."""
        route, budget = lead.route, call.execution.budget
        await self._connections.connect(route.model.endpoint)
        if route.model.id == AUTO:
            await route.find_model(self._connections)
        price = await route.price(request.params)
        hold = await hold_for(budget, route, price, request) if budget else None
        usage, is_counted = Usage(), True
        ending: Reply | Fault | None = None
        try:
            tokens = likely_tokens(request) if route.options.tokens_per_minute else 0
            if (flight := await Flight.begin(lead, is_last_resort, tokens)) is None:
                return None
            started = perf_counter()
            try:
                ending = await self._send(call, route, hold.request if hold else request)
            finally:
                flight.end(ending)
                usage, is_counted = _usage(ending, price)
                _report(call, route, ending, usage, perf_counter() - started, search, lead)
        finally:
            if hold:
                hold.settle(usage, is_counted)
        if isinstance(ending, Fault):
            raise ending
        if hold and hold.is_shortened and ending.stop == "truncated":
            # The budget cut it short, and will say so when it is asked for the usual length.
            return await self._pay_for(call, search, lead, is_last_resort, limited_to(request))
        return ending

    async def _send(self, call: Call, route: Route, request: Request) -> Reply | Fault:
        on_text = _announce(call, route.name, request) if call.execution.watcher else None
        try:
            reply = await self._connections.send(route.model, request, on_text)
        except Fault as fault:
            fault.message = shorten(self._redact(fault.message), _LONGEST_FAULT)
            return fault
        reply.text = self._hide_keys(reply.text)
        return reply


def _usage(ending: Reply | Fault | None, price: Price | None) -> tuple[Usage, bool]:
    """What a try used, and whether that is all of it."""
    if isinstance(ending, Reply):
        return usage_of(ending.tokens, price), ending.tokens is not None
    if ending is None or ending.billed:
        return usage_of(None, price), False
    return Usage(calls=int(ending.kind is not Kind.UNREACHABLE)), True


def _announce(call: Call, model: str, request: Request) -> Callable[[str], None] | None:
    """Tells the watcher of a request, and gives where its reply should stream to, if anywhere."""
    emit, watcher = call.execution.emit, call.execution.watcher
    asked = ModelAsked(
        call.path, call.index, model, request.system, request.turns[-1].text, request.attachments
    )
    emit(asked)
    # Streaming costs CPU for every chunk, so items stream only while their step is looked at.
    if watcher and ("[" not in call.item_path or watcher.is_looking_at(call.path)):
        return lambda text: emit(ReplyGrew(call.path, call.index, text))
    return None


def _report(
    call: Call,
    route: Route,
    ending: Reply | Fault | None,
    usage: Usage,
    seconds: float,
    search: Search,
    lead: Lead,
) -> None:
    execution = call.execution
    event = ModelCalled(call.path, call.index, route.name, usage, seconds)
    if isinstance(ending, Reply):
        if reason := search.passed_over(lead):
            event.fallback_reason = execution.redact(reason)
        if execution.watcher:
            execution.emit(ReplyGrew(call.path, call.index, ending.text, whole=True))
    else:
        event.error = f"{route.label} {ending.message if ending else 'was cancelled'}"
    execution.emit(event)


def _placeholder(call: Call, request: Request) -> Reply:
    emit, reply = call.execution.emit, placeholder_reply(request)
    reply.model = PLACEHOLDER
    if call.execution.watcher:
        _announce(call, PLACEHOLDER, request)
        emit(ReplyGrew(call.path, call.index, reply.text, whole=True))
    emit(ModelCalled(call.path, call.index, PLACEHOLDER, Usage(), 0, placeholder=True))
    return reply
