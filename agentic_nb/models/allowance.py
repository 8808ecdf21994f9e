"""A model's limits by the minute, and the pauses that it asks for."""

import math
from dataclasses import dataclass, field
from time import monotonic

from agentic_nb.settings.schema import ModelOptions
from agentic_nb.store.board import Board

WINDOW = 61  # A minute, and a margin for the time that a request takes to arrive.


@dataclass(slots=True)
class _Note:
    paused_until: float = 0
    # For each second in which any were sent: the time of the last, the requests and the tokens.
    seconds: list[list[float]] = field(default_factory=list)


class Allowance:
    """Shared by all who share the board."""

    def __init__(self, board: Board, name: str) -> None:
        self._board, self._name = board, f"allowance:{name}"
        self._refused_until = 0.0

    @property
    def pause_left(self) -> float:
        return self._board.read(self._name, _Note).paused_until - self._board.now()

    def pause(self, seconds: float) -> None:
        def extend(note: _Note) -> None:
            note.paused_until = max(note.paused_until, self._board.now() + seconds)

        self._board.edit(self._name, _Note, extend)

    def take(self, limits: ModelOptions, tokens: int) -> float | None:
        """When it was counted, or 0 if there is no limit to count it for. None if it must wait."""

        def count(note: _Note) -> float | None:
            now = self._board.now()
            recent = note.seconds = [each for each in note.seconds if each[0] > now - WINDOW]
            requests, spent = (sum(each[column] for each in recent) for column in (1, 2))
            if requests >= (limits.requests_per_minute or math.inf) or (
                # A call that is larger than the whole limit goes alone.
                requests and spent + tokens > (limits.tokens_per_minute or math.inf)
            ):
                return None
            if not recent or int(recent[-1][0]) < int(now):
                recent.append([now, 0, 0])
            last, requests, spent = recent[-1]
            recent[-1] = [max(last, now), requests + 1, spent + tokens]
            return recent[-1][0]

        if self.pause_left > 0 or monotonic() < self._refused_until:
            return None
        if not (limits.requests_per_minute or limits.tokens_per_minute):
            return 0
        if (at := self._board.edit(self._name, _Note, count)) is None and self._board.is_remote:
            self._refused_until = monotonic() + 0.1
        return at

    def correct(self, at: float, requests: int, tokens: int) -> None:
        def add(note: _Note) -> None:
            for each in (each for each in note.seconds if int(each[0]) == int(at)):
                each[1:] = each[1] + requests, each[2] + tokens

        if at and (requests or tokens):
            self._board.edit(self._name, _Note, add)
