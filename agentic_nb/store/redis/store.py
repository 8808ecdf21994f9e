"""The store in Redis. A run's owner holds a lease, which lapses soon after its process dies."""

import contextlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from agentic_nb.events.kinds import Event, Kept
from agentic_nb.events.status import PENDING
from agentic_nb.store import encoding
from agentic_nb.store.base import Query, Release, StoreError, Summary, in_use
from agentic_nb.store.digests import hex_digest
from agentic_nb.store.redis.board import RedisBoard
from agentic_nb.store.redis.link import PREFIX, Link
from agentic_nb.store.redis.listing import as_stored, find_runs

T = TypeVar("T")

FORMAT = 1
LEASE_SECONDS = 15.0
# A queued run that is let go is on its way to a worker, and must not look interrupted meanwhile.
_HANDOVER_SECONDS = 5
_BATCHES_AT_ONCE = 200
_FORMAT_KEY = f"{PREFIX}format"
_PERSISTENCE = "Give Redis `appendonly yes` and `maxmemory-policy noeviction`."
_REFUSALS = {
    b"lost": ("it has lost some of this run's events", f"{_PERSISTENCE} Then resume the run."),
    b"taken": ("another process has taken the run over", "See `runs` for how it goes on there."),
}


@dataclass(slots=True)
class _Claim:
    owner: str
    batches: int
    is_queued: bool


class RedisStore:
    is_durable = True

    def __init__(self, url: str, expiry_days: float | None) -> None:
        self.link = Link(url)
        self.board = RedisBoard(self.link)
        self._client: Any = self.link.client
        self._script = self._client.register_script(
            Path(__file__).with_name("runs.lua").read_text()
        )
        self._life = max(1, round(expiry_days * 86_400_000)) if expiry_days else 0  # In ms.
        self._claims: dict[str, _Claim] = {}
        self._claiming = threading.Lock()
        self._is_renewing = False

    def claim(self, summary: Summary) -> Release:
        run, owner = summary.id, os.urandom(8).hex()
        about = summary.workflow, repr(summary.started), *as_stored(summary)
        if (batches := self._do("claim", run, owner, *self._tenure(), *about)) is None:
            raise in_use(run)
        with self._claiming:
            claim = self._claims[run] = _Claim(owner, batches, summary.status is PENDING)
            if not self._is_renewing:
                self._is_renewing = True
                threading.Thread(target=self._renew, name="agentic-nb-lease", daemon=True).start()

        def release() -> None:
            with contextlib.suppress(StoreError):  # Then the lease lapses.
                self._do("release", run, owner, _HANDOVER_SECONDS * claim.is_queued, self._life)
            with self._claiming:
                if self._claims.get(run) is claim:
                    del self._claims[run]

        return release

    def append(
        self, run: str, events: Sequence[Event], cached: Mapping[str, Any], summary: Summary | None
    ) -> None:
        claim, now = self._claims[run], time.time()
        entries = {key: f"{now} {encoding.to_bytes(data).decode()}" for key, data in cached.items()}
        batch = claim.batches + 1, encoding.encode(events), json.dumps(entries), self._life
        news = as_stored(summary) if summary else ()
        if refusal := self._do("append", run, claim.owner, *batch, *news):
            raise self.link.failure(*_REFUSALS[refusal])
        claim.batches += 1
        claim.is_queued &= summary is None

    def events(self, run: str) -> list[Event]:
        return self._batches(run, 0, self.position(run))

    def news(self, run: str, after: int) -> tuple[list[Event], int]:
        last = max(after, min(self.position(run), after + _BATCHES_AT_ONCE))
        return self._batches(run, after, last), last

    def position(self, run: str) -> int:
        return int(self._ask(lambda: self._client.hget(f"{PREFIX}run:{run}", "batches")) or 0)

    def check(self) -> None:
        self.link.ask(lambda: self._client.append(_FORMAT_KEY, ""))

    def check_format(self) -> None:
        """It writes only to a new store, since a full one must still be pruned."""
        if not (found := self.link.ask(lambda: self._client.get(_FORMAT_KEY))):
            self.link.ask(lambda: self._client.set(_FORMAT_KEY, FORMAT))
        elif int(found) > FORMAT:
            reason = f"it has format {int(found)}, from a newer agentic_nb than this"
            raise self.link.failure(reason, "Upgrade, or use another database number.")

    def weakness(self) -> str | None:
        """How Redis's own settings could lose runs."""
        about = self.link.ask(self._client.info)
        is_safe = about.get("aof_enabled") and "allkeys" not in about.get("maxmemory_policy", "")
        return None if is_safe else f"It may lose runs in a crash, or when full. {_PERSISTENCE}"

    def runs(self, query: Query) -> list[Summary]:
        return self._ask(lambda: find_runs(self._client, query))

    def put_value(self, run: str, data: bytes) -> str:
        if not self._do("put_value", run, name := hex_digest(data)):
            self._do("put_value", run, name, data)
        return name

    def value(self, name: str) -> bytes:
        data: bytes = self._ask(lambda: self._client.hget(f"{PREFIX}value:{name}", "data")) or b""
        if hex_digest(data) != name:
            raise self.link.failure("a stored value is gone, or not as written", _PERSISTENCE)
        return data

    def cached(self, key: str) -> Any:
        entry = self._ask(lambda: self._client.get(f"{PREFIX}cache:{key}"))
        with contextlib.suppress(ValueError):  # What is damaged is made anew.
            return entry and json.loads(entry.partition(b" ")[2])

    def answer(self, run: str, answer: Kept) -> bool:
        question = f"{answer.item_path} {answer.key}"
        return bool(self._do("answer", run, question, encoding.encode([answer])))

    def answers(self, run: str) -> list[Kept]:
        lines = self._ask(lambda: self._client.hget(f"{PREFIX}run:{run}", "answers")) or b""
        return [event for event in self._decoded(lines.splitlines()) if isinstance(event, Kept)]

    def prune(self, before: float | None, most_bytes: int | None) -> int:
        sizes = (
            {} if most_bytes is None else dict(self._for_keys("*", "MEMORY USAGE", "SAMPLES", 0))
        )
        excess, deleted = sum(sizes.values()) - (most_bytes or 0), 0
        runs = [(s.ended or s.started, s.id, b"") for s in self.runs(Query(limit=2**62))]
        starts = self._for_keys("cache:*", "GETRANGE", 0, 30)
        entries = [(float(start.partition(b" ")[0]), "", key) for key, start in starts]
        for at, run, key in sorted(runs + entries):
            if excess <= 0 and at >= (before or 0):
                break
            gone = self._do("delete", run) if run else self._forget(key)
            deleted += bool(run and gone)
            excess -= sum(sizes.get(each, 0) for each in gone)
        return deleted

    def _forget(self, key: bytes) -> list[bytes]:
        self._ask(lambda: self._client.unlink(key))
        return [key]

    def _for_keys(self, pattern: str, command: str, *arguments: Any) -> Iterator[tuple[bytes, Any]]:
        def ask() -> Iterator[tuple[bytes, Any]]:
            keys = list(self._client.scan_iter(PREFIX + pattern, count=1000))
            pipeline = self._client.pipeline(transaction=False)
            for key in keys:
                pipeline.execute_command(command, key, *arguments)
            return zip(keys, pipeline.execute(), strict=True)

        return ((key, answer) for key, answer in self._ask(ask) if answer)

    def _batches(self, run: str, after: int, last: int) -> list[Event]:
        key, numbers = f"{PREFIX}run:{run}", range(after + 1, last + 1)
        return self._decoded(self._ask(lambda: self._client.hmget(key, numbers)) if numbers else [])

    def _decoded(self, batches: list[bytes]) -> list[Event]:
        try:
            return [event for batch in batches for event in encoding.decode(batch)]
        except (ValueError, LookupError, TypeError):
            raise self.link.failure("a run's events can't be read", _PERSISTENCE) from None

    def _tenure(self) -> tuple[float, int]:
        """The lease, and a life that outlasts it even if its renewals stall for a while."""
        return LEASE_SECONDS, self._life and self._life + 600_000

    def _renew(self) -> None:
        while True:
            time.sleep(LEASE_SECONDS / 5)
            with self._claiming:
                claims, self._is_renewing = dict(self._claims), bool(self._claims)
            if not claims:
                return
            with contextlib.suppress(StoreError):  # The run's next commit tells.
                for run, claim in claims.items():
                    self._do("renew", run, claim.owner, *self._tenure())

    def _do(self, action: str, run: str, *arguments: Any) -> Any:
        return self._ask(lambda: self._script(args=[action, run, *arguments]))

    def _ask(self, request: Callable[[], T]) -> T:
        return self.link.ask(request, is_patient=bool(self._claims))
