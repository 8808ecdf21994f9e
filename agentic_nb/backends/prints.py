"""On a worker: what each item prints, also when several run at once on its threads."""

import threading
from collections.abc import Iterator
from contextvars import ContextVar

from agentic_nb.backends.orders import Print, Tell
from agentic_nb.overlay import StandIn, shared

_DELAY_SECONDS = 0.1  # An item that is done by then sends its prints only with its result.

_current: ContextVar["Prints | None"] = ContextVar("prints", default=None)


class Prints:
    def __init__(self, position: int, tell: Tell) -> None:
        self._position = position
        self._tell = tell
        self._all: list[Print] = []
        self._told = 0
        self._timer: threading.Timer | None = None

    def __enter__(self) -> list[Print]:
        self._earlier = _current.set(self)
        return self._all

    def __exit__(self, *error: object) -> None:
        _current.reset(self._earlier)
        if timer := self._timer:
            timer.cancel()

    def add(self, stream: str, text: str) -> None:
        self._all.append((stream, text))
        if self._timer is None:
            timer = self._timer = threading.Timer(_DELAY_SECONDS, self._send)
            timer.start()

    def _send(self) -> None:
        self._timer = None
        start, self._told = self._told, len(self._all)
        self._tell(self._position, start, self._all[start : self._told])


class _Diverter(StandIn):
    def write(self, text: str) -> int:
        if not isinstance(text, str) or (prints := _current.get()) is None:
            return self.stream.write(text)
        prints.add(self.role, text)
        return len(text)


@shared
def diverting_prints() -> Iterator[None]:
    with _Diverter.installed():
        yield
