"""One model at one endpoint: what a run has learnt of it, and what the whole process has."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from agentic_nb.models.allowance import Allowance
from agentic_nb.models.breaker import Breaker
from agentic_nb.models.chains import AUTO, Model
from agentic_nb.models.connections import Connections
from agentic_nb.models.discovery import best_fit, list_models
from agentic_nb.models.faults import Fault, Kind
from agentic_nb.models.prices import PRICING_PARAMS, Price, price_of
from agentic_nb.models.throttle import Throttle
from agentic_nb.settings.schema import ModelOptions
from agentic_nb.store.board import Board
from agentic_nb.store.digests import hex_digest
from agentic_nb.threads import start_in_thread

_NO_OPTIONS = ModelOptions()


@dataclass(frozen=True, slots=True)
class Traffic:
    label: str
    breaker: Breaker
    throttle: Throttle


# By address and model, since one model's outage or limit says little of its neighbour's.
TRAFFIC: dict[tuple[Board, str, str], Traffic] = {}


def traffic_of(model: Model, board: Board) -> Traffic:
    if (key := (board, model.endpoint.address, model.id)) not in TRAFFIC:
        name = hex_digest(repr(key[1:]).encode())  # An address may hold a token.
        made = Traffic(model.label, Breaker(board, name), Throttle(Allowance(board, name)))
        TRAFFIC.setdefault(key, made)
    return TRAFFIC[key]


class Route:
    def __init__(self, model: Model, described: Mapping[str, ModelOptions], board: Board) -> None:
        self._board = board
        self.has_answered = False
        self.unseen_tokens = 0  # What the server has been seen to add to a prompt.
        self.barred: Fault | None = None
        if missing := model.endpoint.missing:
            self.barred = Fault(Kind.BARRED, f"needs {missing}, which is not set")
        self._described = described
        self._prices: dict[tuple[Any, ...], Price | None] = {}
        self._preparing = asyncio.Lock()
        self._become(model)

    def _become(self, model: Model) -> None:
        self.model, self.name, self.label = model, model.name, model.label
        self.options = self._described.get(model.name, _NO_OPTIONS)
        traffic = traffic_of(model, self._board)
        self.breaker, self.throttle = traffic.breaker, traffic.throttle

    async def find_model(self, connections: Connections) -> None:
        """Asks the server which models it has, if the name left that open."""
        async with self._preparing:
            if self.model.id != AUTO:
                return
            if self.barred:
                raise self.barred
            if not self.breaker.would_admit(is_last_resort=True):
                raise Fault(Kind.UNREACHABLE, self.breaker.last_failure)
            try:
                offered = await list_models(connections, self.model.endpoint)
            except Fault as fault:
                self.breaker.failed(fault.message, 0)
                raise
            self.breaker.answered()
            self._become(replace(self.model, id=best_fit(offered, self.model.tier)))

    def is_unpriced(self) -> bool:
        """As far as is known before a run starts."""
        is_certain = self.model.id != AUTO and not self.barred
        return is_certain and price_of(self.model, self.options, {}) is None

    async def price(self, params: Mapping[str, Any]) -> Price | None:
        key = tuple([(name, str(params[name])) for name in PRICING_PARAMS if name in params])
        if key not in self._prices:
            async with self._preparing:
                if key not in self._prices:
                    job = start_in_thread(lambda: price_of(self.model, self.options, dict(key)))
                    self._prices[key] = await job.result()
        return self._prices[key]
