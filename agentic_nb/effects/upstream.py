"""Whether finished work is out of date although its code and inputs are the same.

A step can feed another through a file or a database. The signs of that are a `depends_on` whose
result is never read, and a file that the step names.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from agentic_nb.engine.call import Call
from agentic_nb.spec.definition import Definition
from agentic_nb.store.timeline import Timeline

_FILE_CLOCK_LAG = 0.01  # Seconds.


class Change(NamedTuple):
    at: float = 0
    step: str = ""


class Upstream:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._above: dict[tuple[str, bool], Change] = {}

    def outdates(self, call: Call, key: str, files: Iterable[Path]) -> str | None:
        """Why, if it does. `files` is gone through only if need be."""
        done = self._timeline.done(call.path, key)
        if (change := max(self._changes(call, is_unread=False))).at <= done:
            return None
        if (unread := max(self._changes(call, is_unread=True))).at > done:
            return f'"{unread.step}", which it depends on, ran again'
        since = change.at - _FILE_CLOCK_LAG
        return next((f"{file} changed" for file in files if file.stat().st_mtime >= since), None)

    def _changes(self, call: Call, is_unread: bool) -> Iterator[Change]:
        for level in call.and_around():
            definition = level.execution.definition
            assert definition
            prefix = level.path.removesuffix(level.step.name)
            yield self._latest_above(definition, prefix, level.step.name, is_unread)

    def _latest_above(self, graph: Definition, prefix: str, name: str, is_unread: bool) -> Change:
        above, changed, stack = self._above, self._timeline.changed, [name]
        while (prefix + name, is_unread) not in above:
            step = graph.steps[stack[-1]]
            needs = [n for n in step.needs if not (is_unread and n in step.reads.steps)]
            if missing := [need for need in needs if (prefix + need, is_unread) not in above]:
                stack += missing
                continue
            paths = [prefix + need for need in needs]
            above[prefix + stack.pop(), is_unread] = max(
                (max(Change(changed[path], path), above[path, is_unread]) for path in paths),
                default=Change(),
            )
        return above[prefix + name, is_unread]
