"""How like an earlier run is to one that is about to start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agentic_nb.events.kinds import Event, RunStarted
from agentic_nb.runtime import history
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.spec.definition import Definition
from agentic_nb.store.digests import loose_digest


class Earlier:
    def __init__(self, events: Sequence[Event]) -> None:
        start = events[history.last_start(events)]
        assert isinstance(start, RunStarted)
        self.start, self.described = start, history.last_description(events)


@dataclass(frozen=True)
class Wanted:
    definition: Definition
    snapshot: Snapshot
    inputs: Mapping[str, Any]
    only: Sequence[str]
    sample: int | None

    def distance(self, earlier: Earlier) -> tuple[int, int, int]:
        """In extent, in steps and in inputs."""
        extent = earlier.start.sample, list(earlier.described.only)
        return (
            extent != (self.sample, list(self.only)),
            len(self.definition.steps.keys() ^ set(earlier.start.names)),
            len(self.other_inputs(earlier)),
        )

    def other_inputs(self, earlier: Earlier) -> list[str]:
        stored = earlier.described.inputs.items()
        return [n for n, given in stored if given.digest not in (None, self._digests.get(n))]

    @cached_property
    def _digests(self) -> dict[str, str | None]:
        return {name: loose_digest(value) for name, value in self.inputs.items()}


class Resumables:
    """The runs of a notebook that is executed again. Its cells may start them in another order."""

    def __init__(self, runs: Sequence[tuple[str, str, Earlier]]) -> None:
        """Each one's workflow and id come first."""
        self._runs = runs
        self._taken: dict[str, tuple[int, ...]] = {}  # And how far from it its taker was.

    def choose(self, wanted: Wanted) -> str | None:
        named = (each for each in self._runs if each[0] == wanted.definition.name)
        distances = {run: wanted.distance(earlier) for _, run, earlier in named}
        least = min(distances.values(), default=(0,))
        nearest, is_exact = [run for run in distances if distances[run] == least], not any(least)
        # One that a less like run has taken still knows which side effects are done.
        free = [r for r in nearest if r not in self._taken or least < self._taken[r]]
        if not free or least[0] or not (is_exact or len(nearest) == 1):
            return None
        self._taken[free[0]] = least
        return free[0]
