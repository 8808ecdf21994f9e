"""Stops sending to an endpoint that keeps failing, and lets one call find out when it is back."""

import threading
from time import monotonic

FAILURES_TO_OPEN = 5
COOL_DOWN = 15.0
SHORT_COOL_DOWN = 1.0  # For a call that has nowhere else to go.


class Breaker:
    """Shared by every thread of the process."""

    def __init__(self) -> None:
        self.has_history = False
        self.last_failure = ""
        self._failures = 0  # In a row.
        self._opened: float | None = None
        self._is_probing = False
        self._lock = threading.Lock()

    @property
    def is_open(self) -> bool:
        return self._opened is not None

    @property
    def state(self) -> str:
        if (opened := self._opened) is None:
            return "closed"
        left = opened + COOL_DOWN - monotonic()
        if self._is_probing or left <= 0:
            return "half-open, probing" if self._is_probing else "half-open"
        return f"open for another {left:.0f} s"

    def would_admit(self, is_last_resort: bool) -> bool:
        if (opened := self._opened) is None:
            return True
        cool_down = SHORT_COOL_DOWN if is_last_resort else COOL_DOWN
        return not self._is_probing and monotonic() >= opened + cool_down

    def begin_probe(self, is_last_resort: bool) -> bool:
        """True for one caller, who must then call `end_probe`."""
        with self._lock:
            if not (self.is_open and self.would_admit(is_last_resort)):
                return False
            self._is_probing = True
            return True

    def end_probe(self) -> None:
        self._is_probing = False

    def answered(self) -> None:
        with self._lock:
            self.has_history = True
            self._failures, self._opened = 0, None

    def failed(self, reason: str, others_in_flight: int) -> None:
        with self._lock:
            self.has_history = True
            self._failures += 1
            self.last_failure = reason
            # Errors come back sooner than replies, so a few among many calls prove nothing.
            if self.is_open or self._failures >= max(FAILURES_TO_OPEN, others_in_flight):
                self._opened = monotonic()
