"""What a run had done before it was resumed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event, Kept, item_path, without_items
from agentic_nb.events.values import Decision
from agentic_nb.store.side_effects import SideEffects
from agentic_nb.store.timeline import Timeline
from agentic_nb.store.values import loss_of

Spend = tuple[float, int, int]


class Past:
    """Work is found by its place and key. Where rows have moved, by its step and key."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.decisions: dict[tuple[str, str], Kept] = {}  # By place and key.
        self.losses: dict[str, str] = {}  # By step: why a result of it was not stored.
        self.spent: defaultdict[str, Spend] = defaultdict(lambda: (0, 0, 0))  # By path prefix.
        self.timeline = Timeline()
        self.side_effects = SideEffects()
        self.calls_in_flight = 0  # At a crash. Only those under a budget are known.
        self._functions: dict[str, tuple[str, set[tuple[str, str]]]] = {}
        self._work: defaultdict[tuple[str, str], dict[str, Kept]] = defaultdict(dict)
        # The keys of each place's work, and the last sitting that did or reused it.
        self._places: dict[str, dict[str, float]] = {}
        self._matched: set[str] = set()
        self._totals: dict[str, int] = {}
        self._moved: set[str] = set()  # The steps whose items are no longer where they were.
        self._unverified: dict[str, float] = {}  # By place: the sitting that gave up on it.
        for event in events:
            self.timeline.note(event)
            self._add(event)

    def _add(self, event: Event) -> None:
        match event:
            case kinds.StepEnded() | kinds.ItemEnded() if event.outcome.key:
                outcome, item = event.outcome, getattr(event, "item", None)
                decision = outcome.decision if isinstance(outcome.decision, Decision) else None
                if outcome.key and outcome.packed:
                    self._keep(Kept(event.step, item, outcome.key, outcome.packed[0], decision))
                    self._drop_overwritten(item_path(event.step, item))
            case Kept(decision=Decision()):
                self.decisions[event.item_path, event.key] = event
            case Kept():
                self._keep(event)
            case kinds.ToolBegun():
                self.side_effects.begun(event)
            case kinds.ToolCalled(key=str(key)):
                self.side_effects.failed(item_path(event.step, event.item), key)
            case kinds.ModelCalled(usage=usage):
                self._spend(event.step, (usage.known_cost, usage.tokens, usage.calls))
            case kinds.SpendHeld():
                self._spend(event.step, event.amount)
                self.calls_in_flight += event.amount[2]
            case kinds.Escalated(handoff=handoff) if handoff.kind == "verification":
                self._unverified[handoff.path] = self.timeline.now
            case kinds.ItemsCounted():
                self._totals[event.step] = event.total
            case kinds.FunctionSeen():
                key, parts = self._functions.get(event.name, ("", set()))
                parts = parts if key == event.key else set()
                self._functions[event.name] = event.key, parts | set(event.parts.items())

    def note(self, event: Event) -> None:
        """Follows the resumed run."""
        self.timeline.note(event)
        if type(event) is kinds.RunStarted:
            self.side_effects.steps = set(event.names)
        if type(event) is kinds.ItemsCounted and self._totals.get(event.step) != event.total:
            self._moved.add(_outermost(event.step))

    def take(self, place: str, key: str) -> Kept | None:
        """Each piece of work stands in once."""
        found = self._work.get((without_items(place), key), {})
        if place not in found and self.had_other_work(place):
            self._moved.add(_outermost(place))
        if not found or (place not in found and _outermost(place) not in self._moved):
            return None
        self._matched.add(place)
        kept = found.pop(place if place in found else next(iter(found)))
        return None if self._unverified and self._failed_its_check(kept) else kept

    def had_other_work(self, place: str) -> bool:
        return place in self._places and place not in self._matched

    def function_key(self, name: str, parts: Mapping[str, str]) -> tuple[str | None, list[str]]:
        """Its earlier key if it is unchanged, and the parts that are as they never were."""
        if name not in self._functions:
            return None, []
        key, seen = self._functions[name]
        changed = [part for part, digest in parts.items() if (part, digest) not in seen]
        return None if changed else key, changed

    def _failed_its_check(self, kept: Kept) -> bool:
        """Such work is done anew, or a resume could only fail alike."""
        parts, done = kept.item_path.split("/"), self._places[kept.item_path][kept.key]
        around = ("/".join(parts[: n + 1]) for n in range(len(parts)))
        return any(self._unverified.get(place, 0) >= done for place in around)

    def _keep(self, kept: Kept) -> None:
        place, step = kept.item_path, without_items(kept.step)
        self._work[step, kept.key][place] = kept
        self._places.setdefault(place, {})[kept.key] = self.timeline.now
        if loss := loss_of(kept.packed):
            self.losses[step] = loss
        else:
            self.side_effects.ended(place, kept.key)

    def _drop_overwritten(self, place: str) -> None:
        """An edit that is undone must be run again, or its file would stay as the edit left it."""
        if "[" in place:  # An item's may only have moved.
            return
        for key, sitting in self._places[place].items():
            if sitting < self.timeline.now:
                self._work.pop((place, key), None)

    def _spend(self, path: str, amount: Spend) -> None:
        ends = (position + 1 for position, sign in enumerate(path) if sign == "/")
        for prefix in ("", *(path[:end] for end in ends)):
            usd, tokens, calls = self.spent[prefix]
            self.spent[prefix] = usd + amount[0], tokens + amount[1], calls + amount[2]


def _outermost(path: str) -> str:
    return path.partition("[")[0]
