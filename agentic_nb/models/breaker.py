"""Stops sending to an endpoint that keeps failing, and lets one call find out when it is back."""

from dataclasses import dataclass

from agentic_nb.store.board import Board

FAILURES_TO_OPEN = 5
COOL_DOWN = 15.0
SHORT_COOL_DOWN = 1.0  # For a call that has nowhere else to go.
_PROBE_SECONDS = 60  # After these another may probe, since that one's process may have died.


@dataclass(slots=True)
class _Note:
    failures: int = 0  # In a row.
    last_failure: str = ""
    opened: float | None = None
    probing_until: float = 0


class Breaker:
    """Shared by all who share the board."""

    def __init__(self, board: Board, name: str) -> None:
        self.has_history = False
        self._board, self._name = board, f"breaker:{name}"

    @property
    def is_open(self) -> bool:
        return self._note.opened is not None

    @property
    def last_failure(self) -> str:
        return self._note.last_failure

    @property
    def state(self) -> str:
        note, now = self._note, self._board.now()
        if note.opened is None:
            return "closed"
        if note.probing_until > now:
            return "half-open, probing"
        left = note.opened + COOL_DOWN - now
        return f"open for another {left:.0f} s" if left > 0 else "half-open"

    def would_admit(self, is_last_resort: bool) -> bool:
        return self._admits(self._note, is_last_resort)

    def begin_probe(self, is_last_resort: bool) -> bool:
        """True for one caller, who must then call `end_probe`."""

        def begin(note: _Note) -> bool:
            if note.opened is None or not self._admits(note, is_last_resort):
                return False
            note.probing_until = self._board.now() + _PROBE_SECONDS
            return True

        return self._board.edit(self._name, _Note, begin)

    def end_probe(self) -> None:
        def end(note: _Note) -> None:
            note.probing_until = 0

        self._board.edit(self._name, _Note, end)

    def answered(self) -> None:
        def close(note: _Note) -> None:
            note.failures, note.opened = 0, None

        self.has_history = True
        if self._note.failures:
            self._board.edit(self._name, _Note, close)

    def failed(self, reason: str, others_in_flight: int) -> None:
        def count(note: _Note) -> None:
            note.failures += 1
            note.last_failure = reason
            # Errors come back sooner than replies, so a few among many calls prove nothing.
            if note.opened is not None or note.failures >= max(FAILURES_TO_OPEN, others_in_flight):
                note.opened = self._board.now()

        self.has_history = True
        self._board.edit(self._name, _Note, count)

    @property
    def _note(self) -> _Note:
        return self._board.read(self._name, _Note)

    def _admits(self, note: _Note, is_last_resort: bool) -> bool:
        if note.opened is None:
            return True
        cool_down = SHORT_COOL_DOWN if is_last_resort else COOL_DOWN
        return self._board.now() >= max(note.opened + cool_down, note.probing_until)
