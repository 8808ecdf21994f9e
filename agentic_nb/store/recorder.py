"""Writes a run's events to the store, all those of one turn of the loop in one commit.

The commit is queued on the loop as soon as there is an event, and so ahead of every task that the
event leads to. That is how a result is committed before its dependents start.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

from agentic_nb.errors import Problem
from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event
from agentic_nb.events.trace import TraceEvent
from agentic_nb.store.base import Store, StoreError, Summary
from agentic_nb.store.values import Values

_NO_HURRY_SECONDS = 0.05
_TOOL_CHARACTERS = 20_000
_ONLY_FOR_WATCHERS = frozenset({*get_args(TraceEvent), kinds.Sending, kinds.Received})
_IN_THE_SUMMARY = frozenset(
    {kinds.RunStarted, kinds.RunEnded, kinds.GateOpened, kinds.GateClosed, kinds.ModelCalled}
)
_NOT_PLAIN = _ONLY_FOR_WATCHERS | _IN_THE_SUMMARY | {kinds.ToolCalled}


class Recorder:
    _summarize: Callable[[], Summary]
    _stop: Callable[[], None]

    def __init__(self, store: Store, values: Values, earlier: Sequence[Event]) -> None:
        self.failure: StoreError | None = None
        self.is_open = False  # It holds everything back until the first `commit`.
        self._store = store
        self._values = values
        self._committed = list(earlier)
        self._events: list[Event] = []
        self._cached: dict[str, Any] = {}
        self._has_news = False
        self._is_due = True
        self._due: asyncio.Handle | None = None

    def follow(self, summarize: Callable[[], Summary], stop: Callable[[], None]) -> None:
        """`stop` is called if the store fails."""
        self._summarize, self._stop = summarize, stop

    def note(self, event: Event) -> None:
        if type(event) in _NOT_PLAIN:
            if type(event) in _ONLY_FOR_WATCHERS:
                return
            self._has_news |= type(event) in _IN_THE_SUMMARY
            event = self._without_secrets(event)
        self._events.append(event)
        if not self._is_due:
            self._commit_soon()

    def history(self) -> list[Event]:
        """All the run's events as the store has them, or would have."""
        return self._committed + self._events

    def cache(self, key: str, data: Any) -> None:
        """It is written with the next event."""
        self._cached[key] = data

    def commit(self) -> None:
        if self._due:
            self._due.cancel()
        events, cached, summary = self._events, self._cached, self._has_news and self._summarize()
        self._committed += events
        self._events, self._cached = [], {}
        self._is_due = self._has_news = False
        self.is_open = True
        if self.failure is None and (events or cached):
            try:
                self._store.append(self._values.run, events, cached, summary or None)
            except StoreError as error:
                self.fail(error)
            except Exception as error:  # Going on would lose history without a word.
                self.fail(StoreError(Problem(f"Its events can't be stored: {error!r}.")))

    def fail(self, error: StoreError) -> None:
        self.failure = self.failure or error
        self._stop()

    def _commit_soon(self) -> None:
        loop, self._is_due = asyncio.get_running_loop(), True
        if self._store.is_durable:
            self._due = loop.call_soon(self.commit)
        else:
            self._due = loop.call_later(_NO_HURRY_SECONDS, self.commit)

    def _without_secrets(self, event: Event) -> Event:
        preview = self._values.preview
        if isinstance(event, kinds.ToolCalled):
            arguments, result = preview(event.arguments), preview(event.result, _TOOL_CHARACTERS)
            return replace(event, arguments=arguments, result=result, tool=preview(event.tool))
        return event
