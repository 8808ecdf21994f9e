"""Every model call passes here, whoever makes it."""

import contextlib
from collections.abc import Callable, Sequence

from agentic_nb.effects.model_call import ModelCall
from agentic_nb.effects.reports import report_asking, report_ending
from agentic_nb.engine.call import Call
from agentic_nb.events.kinds import ModelCalled
from agentic_nb.events.values import PLACEHOLDER, Usage
from agentic_nb.guard.redaction import Redactor
from agentic_nb.models import collector
from agentic_nb.models.chains import AUTO, Chains, Model
from agentic_nb.models.connections import Connections
from agentic_nb.models.faults import Fault
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.placeholder import placeholder_reply
from agentic_nb.models.route import Route
from agentic_nb.models.router import Search, Standing
from agentic_nb.settings.loading import Settings
from agentic_nb.store.opening import open_board


class Door:
    def __init__(self, settings: Settings, redact: Redactor, commit: Callable[[], None]) -> None:
        self._commit = commit
        self._values = settings.values
        self._chains = Chains(settings)
        self._routes: dict[Model, Route] = {}
        self._connections = Connections(settings.values.request_timeout)
        self._redact = redact
        self._hide_keys = Redactor()
        self._hide_keys.add_keys(settings.variables.keys_at_hand())

    def chain(self, named: str | None, tier: int | None) -> list[Standing]:
        """The models for one step, in order. Empty for placeholder replies."""
        models = self._chains.choose(named, tier)
        for model in models:
            if model not in self._routes:
                self._routes[model] = Route(model, self._values.models, open_board(self._values))
                if key := model.endpoint.key:
                    self._redact.add_keys([key.value])
                    self._hide_keys.add_keys([key.value])
        return [Standing(self._routes[model]) for model in models]

    async def first_choice(self, call: Call, chain: Sequence[Standing]) -> Route:
        """A server is asked which model it has, since another would give other replies."""
        route = chain[0].route
        if route.model.id == AUTO:
            with contextlib.suppress(Fault), call.off_the_clock():
                await self._connections.connect(route.model.endpoint)
                await route.find_model(self._connections)
        return route

    async def call_model(self, call: Call, chain: Sequence[Standing], request: Request) -> Reply:
        if not chain:
            return _placeholder(call, request)
        search = Search(chain, call.item_path, self._values.request_retries)
        hide_keys = self._hide_keys.surely
        return await ModelCall(call, search, self._connections, hide_keys, self._commit).ask(
            request
        )

    def expect_requests(self) -> None:
        """Until it closes. Replies that are reused keep as many objects alive as live ones."""
        collector.relax(self)

    async def close(self) -> None:
        collector.restore(self)
        await self._connections.close()


def _placeholder(call: Call, request: Request) -> Reply:
    reply = placeholder_reply(request)
    reply.model = PLACEHOLDER
    report_asking(call, PLACEHOLDER, request)
    event = ModelCalled(call.path, call.index, PLACEHOLDER, Usage(), 0, placeholder=True)
    report_ending(call, event, reply.text)
    return reply
