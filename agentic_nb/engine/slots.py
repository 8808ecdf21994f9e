"""Limits how many steps work at once."""

from collections import deque
from collections.abc import Callable
from typing import Any


class Slots:
    """Starts what is queued as slots come free.

    With a `lender`, it holds one of the lender's slots while any of its own is in use, and gives it
    back otherwise. That is how a child workflow that only waits at a gate blocks nobody.
    """

    __slots__ = ("_asked", "_borrowed", "_lender", "_limit", "free", "queue")

    def __init__(self, limit: int, lender: "Slots | None" = None) -> None:
        self.free = self._limit = limit
        # Each start, and its argument.
        self.queue: deque[tuple[Callable[[Any], None], Any]] = deque()
        self._lender = lender
        self._asked = self._borrowed = False

    def fill(self) -> None:
        """To be called after any change to `free` or `queue`."""
        lender = self._lender
        if lender and not self._borrowed:
            if self.queue and not self._asked:
                self._asked = True
                lender.queue.append((Slots._take_loan, self))
                lender.fill()
            return
        while self.queue and self.free:
            self.free -= 1
            start, argument = self.queue.popleft()
            start(argument)
        if lender and self._borrowed and self.free == self._limit:
            self._borrowed = False
            lender.free += 1
            lender.fill()

    def _take_loan(self) -> None:
        self._asked, self._borrowed = False, True
        self.fill()

    def close(self) -> None:
        self.queue.clear()
        self.free = self._limit
        self.fill()
