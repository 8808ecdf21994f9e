"""What a record says was asked, and what the answers were."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Answered, Asked, Event, item_path, without_items
from agentic_nb.events.status import FAILED, REJECTED
from agentic_nb.events.values import PLACEHOLDER, Outcome
from agentic_nb.spec.text import text_changes
from agentic_nb.store.values import Values

Parts = Mapping[str, str]

MODEL = "model"  # The part that is left out of a key, so that it can be matched more loosely.
EARLIER = "earlier turns"


@dataclass(slots=True)
class Exchange:
    parts: Parts
    answer: Answered | None = None
    setback: Outcome | None = None  # How its step or item ended, if badly.
    taken_by: str | None = None


@dataclass
class Replay:
    path: Path
    values: Values
    may_go_live: bool
    absence: str = ""  # Why there is nothing in it, if there isn't.
    has_real_replies: bool = False
    other_inputs: Sequence[str] = ()  # Those that are not as recorded.
    # By gate, as they were packed: what it last showed, and the edits that it was approved with.
    edited: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    # By step and key, and then by place. A retry takes the place of the attempt before it.
    _by_key: dict[tuple[str, str], dict[str, Exchange]] = field(default_factory=dict)
    _by_place: defaultdict[tuple[str, str], list[Exchange]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _unlent: dict[tuple[str, str], list[Exchange]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        """A recording often has its source's name, in another folder."""
        is_below = (path := self.path.absolute()).is_relative_to(folder := Path.cwd())
        return path.relative_to(folder).as_posix() if is_below else path.name

    def learn(self, events: Iterable[Event]) -> None:
        """From the events of one sitting."""
        endings: dict[str, Outcome] = {}
        shown: dict[str, Any] = {}
        parts = WholeParts()
        for event in events:
            match event:
                case Asked(step, item, kind, key):
                    place, exchange = item_path(step, item), Exchange(parts.of(event))
                    self._by_key.setdefault((without_items(step), key), {})[place] = exchange
                    self._by_place[place, kind].append(exchange)
                case kinds.GateOpened():
                    shown[event.gate.path] = event.gate.packed
                case Answered(step, item, key, packed, decision):
                    place = item_path(step, item)
                    self._by_key[without_items(step), key][place].answer = event
                    if decision and decision.edited and shown.get(place):
                        self.edited[place] = shown[place], packed
                case kinds.StepEnded() | kinds.ItemEnded():
                    endings[item_path(event.step, getattr(event, "item", None))] = event.outcome
        for (place, _), exchanges in self._by_place.items():
            if (ending := endings.get(place)) and ending.status in (FAILED, REJECTED):
                for exchange in exchanges:
                    exchange.setback = replace(ending, packed=None, traceback=None)
        self._unlent = {key: list(reversed(found.values())) for key, found in self._by_key.items()}

    def take(self, place: str, key: str, parts: Parts) -> Exchange | None:
        """Each answer serves one place: its own or, where rows have moved, another."""
        wanted = without_items(place), key
        found, unlent = self._by_key.get(wanted, {}), self._unlent.get(wanted, [])
        exchange = found.get(place)
        while exchange is None or exchange.taken_by not in (None, place):
            if not unlent:
                return None
            exchange = unlent.pop()
        if parts.get(MODEL) not in (exchange.parts.get(MODEL), PLACEHOLDER):
            return None
        exchange.taken_by, found[place] = place, exchange
        return exchange if exchange.answer or exchange.setback else None

    def difference(self, place: str, kind: str, parts: Parts) -> str:
        """Between a request and the nearest that was recorded."""
        recorded = self._by_place.get((place, kind), [])
        if not recorded:
            lines = [self.absence or f'It has no such request from "{place}".']
        else:
            unlike = min((_unlike(each.parts, parts) for each in recorded), key=_distance)
            lines = [
                f"The {name} changed:\n{text_changes(before, parts[name])}"
                for name, before in unlike.items()
                if name != EARLIER
            ]
        if not lines:
            lines = ["It has none that was answered and is the same, as far as it shows them."]
        if self.other_inputs:
            lines.append(f"These inputs are not as recorded: {', '.join(self.other_inputs)}.")
        return "\n".join(lines)


class WholeParts:
    """Puts back the parts that a request shared with the one before it."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, str], Parts] = {}

    def of(self, event: Asked) -> Parts:
        asker = without_items(event.step), event.kind
        parts = self._last[asker] = {**self._last.get(asker, {}), **event.parts}
        return parts


def _unlike(recorded: Parts, now: Parts) -> dict[str, str]:
    names = (name for name in now if (name, now[name]) != (MODEL, PLACEHOLDER))
    return {name: recorded.get(name, "") for name in names if recorded.get(name, "") != now[name]}


def _distance(unlike: Parts) -> tuple[bool, int]:
    return EARLIER in unlike, len(unlike)
