"""How often a client may ask, and how often it may be wrong."""

from dataclasses import dataclass, field

from agentic_nb.server.refusals import Refusal, too_many
from agentic_nb.store.board import Board

BAD_KEYS, WITHIN_SECONDS, LOCKED_SECONDS = 5, 60, 300


@dataclass(slots=True)
class _Client:
    used: float = 0  # Of a minute's requests. It drains evenly.
    counted_at: float = 0
    failures: list[float] = field(default_factory=list)
    locked_until: float = 0


class Throttle:
    """Shared by all who share the board."""

    def __init__(self, per_minute: int, board: Board) -> None:
        self._per_minute = per_minute
        self.board = board

    def count_request(self, address: str) -> None:
        def count(client: _Client) -> Refusal | None:
            now, rate = self.board.now(), self._per_minute / 60
            if lockout := self._lockout(client):
                return lockout
            client.used = max(0, client.used - max(0, now - client.counted_at) * rate)
            client.counted_at = now
            if (excess := client.used + 1 - self._per_minute) > 0:
                message = f"This client may make {self._per_minute:,} requests a minute."
                return too_many(message, excess / rate)
            client.used += 1
            return None

        if refusal := self.board.edit(f"client:{address}", _Client, count):
            raise refusal

    def count_verdict(self, address: str, is_valid: bool) -> None:
        """Guesses that were sent together learn nothing once the lockout has begun.

        A good key clears nothing, or its holder could guess at the others for ever.
        """

        def count(client: _Client) -> Refusal | None:
            if (lockout := self._lockout(client)) or is_valid:
                return lockout
            now = self.board.now()
            client.failures = [*(at for at in client.failures if at > now - WITHIN_SECONDS), now]
            if len(client.failures) >= BAD_KEYS:
                client.failures, client.locked_until = [], now + LOCKED_SECONDS
            return None

        if refusal := self.board.edit(f"client:{address}", _Client, count):
            raise refusal

    def _lockout(self, client: _Client) -> Refusal | None:
        left = client.locked_until - self.board.now()
        message = f"This client is locked out, after {BAD_KEYS} bad keys."
        return too_many(message, left) if left > 0 else None
