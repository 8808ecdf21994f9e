"""What a whole run would take, from what its sample took."""

from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from math import ceil

from agentic_nb.events.kinds import item_path
from agentic_nb.events.state import RunState
from agentic_nb.events.status import SKIPPED
from agentic_nb.events.step_state import StepState
from agentic_nb.spec.definition import Definition, Step, WorkflowAction


@dataclass(slots=True)
class Forecast:
    """For the whole run, as if nothing were cached."""

    calls: float = 0
    tokens: float = 0
    cost: float | None = 0  # None if a price is unknown.
    seconds: float = 0
    left_out: list[str] = field(default_factory=list)  # The steps that it can't speak for.

    def add(self, other: "Forecast", times: float = 1) -> None:
        self.calls += other.calls * times
        self.tokens += other.tokens * times
        is_known = self.cost is not None and other.cost is not None
        self.cost = (self.cost or 0) + (other.cost or 0) * times if is_known else None
        self.seconds += other.seconds * times


def forecast(
    definition: Definition, state: RunState, prefix: str = "", is_queued: bool = False
) -> Forecast:
    """If `is_queued`, the provider had no room for more calls at once than the sample made."""
    whole = Forecast()
    scales: dict[str, float] = {}  # How many times larger each step's value would be.
    finishes: dict[str, float] = {}
    stopped: set[str] = set()
    endless: set[str] = set()
    needs = {name: step.needs for name, step in definition.steps.items()}
    for name in TopologicalSorter(needs).static_order():
        step, ran = definition.steps[name], state.by_path[prefix + name]
        sources = step.item_sources if step.for_each else step.reads.steps
        scales[name] = max((scales[source] for source in sources if source != name), default=1)
        took = _took(step, ran, state, is_queued)
        if ran.items and (count := len(ran.items.outcomes)):
            scales[name] *= (ran.items.available or count) / count
            waves = ceil(count * scales[name] / step.items_at_once)
            share = waves / (count * scales[name])
            if is_queued and took.calls:
                share = max(share, 1 / _mean_in_line(count, step.items_at_once))
            took.seconds *= share
        whole.add(took, scales[name] if ran.items else 1)
        own_seconds = took.seconds * (scales[name] if ran.items else 1)
        finishes[name] = own_seconds + max((finishes[need] for need in step.needs), default=0)
        if ran.outcome.ends_sample or (ran.status is SKIPPED and stopped & set(step.needs)):
            stopped.add(name)
        if ran.items and ran.items.available is None:
            endless.add(name)
    whole.left_out = [name for name in definition.steps if name in stopped or name in endless]
    whole.seconds = max(finishes.values())
    return whole


def _mean_in_line(count: int, at_once: int) -> float:
    """How many items were under way, if they ended one by one. The line thins out at its end."""
    longest = min(count, at_once)
    return longest - longest * (longest - 1) / (2 * count)


def _took(step: Step, ran: StepState, state: RunState, is_queued: bool) -> Forecast:
    """Its items' times are added up."""
    if not isinstance(step.action, WorkflowAction):
        usage = ran.usage + ran.saved
        seconds = sum(ran.items.seconds) if ran.items else ran.seconds or 0
        # Without the wait for an SDK's import, which a small sample would multiply.
        if ran.calls and not (ran.plans or step.verify):
            seconds = sum(c.seconds for c in ran.calls) + sum(c.seconds for c in ran.tool_calls)
        return Forecast(usage.calls, usage.tokens, usage.cost, seconds + ran.saved_seconds)
    took, child = Forecast(), step.action.child
    for item in range(len(ran.items.outcomes)) if ran.items else [None]:
        prefix = f"{item_path(ran.path, item)}/"
        if prefix + next(iter(child.steps)) in state.by_path:
            took.add(forecast(child, state, prefix, is_queued), max(1, ran.round))
    return took
