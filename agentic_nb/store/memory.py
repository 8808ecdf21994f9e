"""A store that ends with the process. It holds the newest runs and replies, by reference."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from agentic_nb.events.kinds import Event, Kept
from agentic_nb.events.status import INTERRUPTED
from agentic_nb.store.base import Query, Release, Summary, in_use
from agentic_nb.store.digests import hex_digest

KEPT_RUNS = 20
KEPT_IN_CACHE = 100_000


@dataclass(slots=True)
class _Run:
    summary: Summary
    is_claimed: bool = False
    events: list[Event] = field(default_factory=list)
    values: dict[str, bytes] = field(default_factory=dict)
    answers: dict[tuple[str, str], Kept] = field(default_factory=dict)

    def release(self) -> None:
        self.is_claimed = False

    @property
    def as_listed(self) -> Summary:
        is_dead = self.summary.ended is None and not self.is_claimed
        return replace(self.summary, status=INTERRUPTED) if is_dead else self.summary


class MemoryStore:
    is_durable = False

    def __init__(self) -> None:
        self._runs: dict[str, _Run] = {}
        self._cache: OrderedDict[str, tuple[float, Any]] = OrderedDict()
        self._lock = threading.Lock()

    def claim(self, summary: Summary) -> Release:
        with self._lock:
            run = self._runs.setdefault(summary.id, _Run(summary))
            if run.is_claimed:
                raise in_use(summary.id)
            run.summary, run.is_claimed = replace(summary, started=run.summary.started), True
            for idle in self._idle()[:-KEPT_RUNS]:
                del self._runs[idle.id]
        return run.release

    def append(
        self, run: str, events: Sequence[Event], cached: Mapping[str, Any], summary: Summary | None
    ) -> None:
        with self._lock:
            kept = self._runs[run]
            kept.events += events
            if summary:
                kept.summary = replace(summary, started=kept.summary.started)
            self._cache.update((key, (time.time(), data)) for key, data in cached.items())
            while len(self._cache) > KEPT_IN_CACHE:
                self._cache.popitem(last=False)

    def events(self, run: str) -> list[Event]:
        return list(self._runs[run].events) if run in self._runs else []

    def news(self, run: str, after: int) -> tuple[list[Event], int]:
        events = self._runs[run].events[after:] if run in self._runs else []
        return events, after + len(events)

    def position(self, run: str) -> int:
        return len(self._runs[run].events) if run in self._runs else 0

    def check(self) -> None:
        pass

    def runs(self, query: Query) -> list[Summary]:
        listed = [run.as_listed for run in reversed(list(self._runs.values()))]
        found = filter(query.matches, listed)
        return list(islice(found, query.offset, query.offset + query.limit))

    def put_value(self, run: str, data: bytes) -> str:
        self._runs[run].values[name := hex_digest(data)] = data
        return name

    def value(self, name: str) -> bytes:
        return next(run.values[name] for run in list(self._runs.values()) if name in run.values)

    def cached(self, key: str) -> Any:
        return self._cache.get(key, (0, None))[1]

    def answer(self, run: str, answer: Kept) -> bool:
        return self._runs[run].answers.setdefault((answer.item_path, answer.key), answer) is answer

    def answers(self, run: str) -> list[Kept]:
        return list(self._runs[run].answers.values()) if run in self._runs else []

    def prune(self, before: float | None, most_bytes: int | None) -> int:
        """It takes no disk space, so only age counts."""
        with self._lock:
            old = [s.id for s in self._idle() if (s.ended or s.started) < (before or 0)]
            for run in old:
                del self._runs[run]
            recent = (entry for entry in self._cache.items() if entry[1][0] >= (before or 0))
            self._cache = OrderedDict(recent)
        return len(old)

    def _idle(self) -> list[Summary]:
        return [run.summary for run in self._runs.values() if not run.is_claimed]
