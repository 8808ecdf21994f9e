"""The board in Redis. An edit is made on the note as last seen, and again if that was old."""

import json
from collections.abc import Callable
from dataclasses import asdict
from time import monotonic
from typing import Any, TypeVar

from agentic_nb.store.redis.link import PREFIX, Link

T = TypeVar("T")
R = TypeVar("R")

FRESH_SECONDS = 0.1
_REMEMBERED = 1000
_SWAP = """
local found = redis.call('GET', KEYS[1]) or '{}'
if found ~= ARGV[1] then return found end
redis.call('SET', KEYS[1], ARGV[2], 'EX', 3600)
"""


class RedisBoard:
    is_remote = True

    def __init__(self, link: Link) -> None:
        self._link = link
        self._swap = link.client.register_script(_SWAP)
        self._seen: dict[str, tuple[float, bytes]] = {}
        seconds, microseconds = link.ask(link.client.time)
        self._ahead = float(seconds + microseconds / 1e6 - monotonic())

    def now(self) -> float:
        return monotonic() + self._ahead

    def read(self, name: str, kind: type[T]) -> T:
        seen = self._seen.get(name)
        if seen is None or monotonic() > seen[0] + FRESH_SECONDS:
            found = self._link.ask(lambda: self._link.client.get(_key(name)), is_patient=True)
            seen = self._see(name, found or b"{}")
        return kind(**json.loads(seen[1]))

    def edit(self, name: str, kind: type[T], change: Callable[[T], R]) -> R:
        before = self._seen.get(name, (0, b"{}"))[1]
        while True:
            note: Any = kind(**json.loads(before))
            result, after = change(note), json.dumps(asdict(note)).encode()
            if (found := self._swapped(name, before, after)) is None:
                self._see(name, after)
                return result
            before = found

    def _swapped(self, name: str, before: bytes, after: bytes) -> Any:
        return self._link.ask(lambda: self._swap([_key(name)], [before, after]), is_patient=True)

    def _see(self, name: str, text: Any) -> tuple[float, bytes]:
        if len(self._seen) > _REMEMBERED:
            self._seen = {}
        seen = self._seen[name] = monotonic(), text
        return seen


def _key(name: str) -> str:
    return f"{PREFIX}note:{name}"
