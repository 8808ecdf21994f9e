"""How often a client may ask, and how often it may be wrong."""

import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from agentic_nb.server.refusals import too_many

BAD_KEYS, WITHIN_SECONDS, LOCKED_SECONDS = 5, 60, 300
_MOST_CLIENTS = 50_000


@dataclass(slots=True)
class _Client:
    allowance: float
    counted_at: float
    failures: tuple[float, ...] = ()
    locked_until: float = 0


class Throttle:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._clock = clock
        self._clients: OrderedDict[str, _Client] = OrderedDict()

    def count_request(self, address: str) -> None:
        now, client, rate = self._clock(), self._client(address), self._per_minute / 60
        self.refuse_if_locked(address)
        earned = (now - client.counted_at) * rate
        client.allowance, client.counted_at = min(client.allowance + earned, self._per_minute), now
        if client.allowance < 1:
            message = f"This client may make {self._per_minute:,} requests a minute."
            raise too_many(message, (1 - client.allowance) / rate)
        client.allowance -= 1

    def refuse_if_locked(self, address: str) -> None:
        if (left := self._client(address).locked_until - self._clock()) > 0:
            raise too_many(f"This client is locked out, after {BAD_KEYS} bad keys.", left)

    def count_failure(self, address: str) -> None:
        """A good key clears nothing, or its holder could guess at the others for ever."""
        now, client = self._clock(), self._client(address)
        client.failures = (*(at for at in client.failures if at > now - WITHIN_SECONDS), now)
        if len(client.failures) >= BAD_KEYS:
            client.failures, client.locked_until = (), now + LOCKED_SECONDS

    def _client(self, address: str) -> _Client:
        if address not in self._clients:
            self._clients[address] = _Client(self._per_minute, self._clock())
            if len(self._clients) > _MOST_CLIENTS:
                self._clients.popitem(last=False)
        self._clients.move_to_end(address)
        return self._clients[address]
