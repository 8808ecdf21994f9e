"""The one stream of a run's events."""

import logging
from collections.abc import Callable

from agentic_nb.events.kinds import Event
from agentic_nb.events.state import RunState

Subscriber = Callable[[Event], None]

_log = logging.getLogger("agentic_nb")


class EventStream:
    """Folds each event into the state, then tells subscribers. Their faults never reach the run."""

    def __init__(self, state: RunState) -> None:
        self._state = state
        self._subscribers: tuple[Subscriber, ...] = ()
        self._closed = False

    def subscribe(self, subscriber: Subscriber) -> None:
        self._subscribers += (subscriber,)

    def emit(self, event: Event) -> None:
        if self._closed:  # A step that ignored its cancellation can't rewrite a finished run.
            return
        self._state.apply(event)
        for subscriber in self._subscribers:
            try:
                subscriber(event)
            except Exception:
                _log.exception("%r failed, and gets no more of this run's events", subscriber)
                self._subscribers = tuple(s for s in self._subscribers if s is not subscriber)

    def close(self) -> None:
        self._closed = True
        self._subscribers = ()
