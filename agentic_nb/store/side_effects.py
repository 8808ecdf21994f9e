"""The calls with side effects that a run made before it was resumed."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from agentic_nb.events.kinds import ToolBegun, item_path, without_items


class Repeat(NamedTuple):
    is_certain: bool  # That it took effect.
    tries: int


class SideEffects:
    def __init__(self) -> None:
        self.steps: Collection[str] = ()  # Those that the workflow has now.
        self._tries: Counter[str] = Counter()  # By place.
        # The places of the calls that have no stored result, by step and key.
        self._open: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        self._open_at: defaultdict[str, set[str]] = defaultdict(set)  # Their keys, by place.
        # The keys of all calls, by tool and arguments, and then by place.
        self._made: defaultdict[str, defaultdict[str, set[str]]] = defaultdict(_sets)
        self._reused: set[tuple[str, str]] = set()

    def begun(self, event: ToolBegun) -> None:
        place = item_path(event.step, event.item)
        self._tries[place] += 1
        self._open[without_items(place), event.key].add(place)
        self._open_at[place].add(event.key)
        self._made[event.what][place].add(event.key)
        self._reused.discard((without_items(place), event.key))  # A try before may have failed.

    def ended(self, place: str, key: str) -> None:
        self._open.get((without_items(place), key), set()).discard(place)
        self._open_at.get(place, set()).discard(key)

    def failed(self, place: str, key: str) -> None:
        """It failed by itself, so trying again is what a resume is for."""
        self.ended(place, key)
        self.reused(place, key)

    def reused(self, place: str, key: str) -> None:
        self._reused.add((without_items(place), key))

    def repeat(self, place: str, key: str, what: str, whatever_the_key: bool) -> Repeat | None:
        """Whether this call would repeat one of them."""
        tries = 1 + self._tries[place]
        if self._open.get((without_items(place), key)):
            return Repeat(False, tries)
        if whatever_the_key and self._open_at.get(place):
            return Repeat(False, tries)
        for where, keys in self._made.get(what, {}).items():
            step = without_items(where)
            is_renamed = step not in self.steps and step.partition("/")[0] not in self.steps
            unused = (each for each in keys if (step, each) not in self._reused)
            if (where == place or is_renamed) and next(unused, None):
                return Repeat(True, tries)
        return None


def _sets() -> defaultdict[str, set[str]]:
    return defaultdict(set)
