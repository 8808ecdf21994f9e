"""In which of a run's sittings each piece of work was done. A sitting is known by its start."""

from collections import defaultdict

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event, item_path, without_items


class Timeline:
    def __init__(self) -> None:
        self.now = 0.0
        self.changed: defaultdict[str, float] = defaultdict(float)  # By step: its last new work.
        self._done: dict[tuple[str, str], float] = {}  # By step and key.
        self._last_keys: dict[str, str] = {}  # By place.
        self._reusing: set[str] = set()

    def done(self, path: str, key: str) -> float:
        return self._done[without_items(path), key]

    def note(self, event: Event) -> None:
        match event:
            case kinds.RunStarted():
                self.now = event.at
                self._reusing.clear()
            case kinds.Reused(source="resume", model=None):
                self._reusing.add(item_path(event.step, event.item))
            case kinds.ToolBegun():
                self._change(event.step)
            case kinds.Kept():
                self._is_anew(event.item_path, event.key)
            case kinds.StepEnded() | kinds.ItemEnded() if key := event.outcome.key:
                place = item_path(event.step, getattr(event, "item", None))
                if self._is_anew(place, key) and self._last_keys.get(place) != key:
                    self._change(event.step)
                self._last_keys[place] = key

    def _is_anew(self, place: str, key: str) -> bool:
        if place in self._reusing:
            self._reusing.remove(place)
            return False
        self._done[without_items(place), key] = self.now
        return True

    def _change(self, path: str) -> None:
        while path:  # The steps around a child's step change with it.
            self.changed[path] = self.now
            around = path.rpartition("/")[0]
            path = around.rpartition("[")[0] if around.endswith("]") else around
