"""Prometheus counts and latencies.

A measurement is plain data, so that a server's workers can hand theirs to the server.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar

from agentic_nb.errors import missing_extra
from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event, without_items
from agentic_nb.events.state import RunState
from agentic_nb.events.stream import Subscriber

Measurement = tuple[str, tuple[str, ...], float]  # A metric, its labels' values and an amount.

_SECONDS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_MOST_SERIES = 2000  # Of one metric. Models make up names, of subtasks and of tools.
_METRICS = {  # One in seconds is a histogram, and the others are counters.
    "request_seconds": ("HTTP requests", "method", "route", "code"),
    "run_seconds": ("Runs, or their parts between resumes", "workflow", "status"),
    "step_seconds": ("Steps", "workflow", "step", "status"),
    "items": ("Items of for_each steps", "workflow", "step", "status"),
    "model_seconds": ("Requests to models", "model", "status"),
    "tool_seconds": ("Calls of tools", "tool", "status"),
    "tokens": ("Tokens, where the cached are among the input", "workflow", "model", "kind"),
    "cost_dollars": ("The cost of the calls whose price is known", "workflow", "model"),
    "unpriced_calls": ("Calls whose cost is unknown", "workflow", "model"),
    "escalations": ("Work handed to a person", "workflow", "kind"),
}


class Metrics:
    # Takes the measurements in place of this process's registry.
    forward: ClassVar[Callable[[Measurement], None] | None] = None

    def __init__(self) -> None:
        try:
            from prometheus_client import Counter, Histogram
        except ImportError:
            raise missing_extra("AGENTIC_METRICS", "otel") from None
        self._metrics: dict[str, Any] = {
            name: Histogram(f"agentic_{name}", about, labels, buckets=_SECONDS)
            if name.endswith("_seconds")
            else Counter(f"agentic_{name}", about, labels)
            for name, (about, *labels) in _METRICS.items()
        }
        self._series: defaultdict[str, dict[tuple[str, ...], Any]] = defaultdict(dict)

    def take(self, measurement: Measurement) -> None:
        name, labels, amount = measurement
        series = self._series[name]
        if labels not in series and len(series) >= _MOST_SERIES:
            labels = ("other",) * len(labels)
        if labels not in series:
            child = self._metrics[name].labels(*labels)
            series[labels] = child.observe if name.endswith("_seconds") else child.inc
        series[labels](amount)


metrics = cache(Metrics)


def run_meter(workflow: str, state: RunState) -> Subscriber:
    take = Metrics.forward or metrics().take

    resumed: set[tuple[str, int | None]] = set()

    def note(event: Event) -> None:
        if type(event) is kinds.Reused and event.source == "resume":
            resumed.add((event.step, event.item))
        elif (
            resumed
            and isinstance(event, kinds.StepEnded | kinds.ItemEnded)
            and (event.step, getattr(event, "item", None)) in resumed
        ):
            return  # It was counted when it was done.
        for measurement in _measurements(event, workflow, state):
            take(measurement)

    return note


def _measurements(event: Event, workflow: str, state: RunState) -> Iterator[Measurement]:
    match event:
        case kinds.RunEnded():
            yield "run_seconds", (workflow, state.status), state.seconds or 0
        case kinds.StepEnded(step=path, outcome=outcome):
            seconds = state.by_path[path].seconds or 0
            yield "step_seconds", (workflow, without_items(path), outcome.status), seconds
        case kinds.ItemEnded(step=path, outcome=outcome):
            yield "items", (workflow, without_items(path), outcome.status), 1
        case kinds.ModelCalled(model=model, usage=usage):
            yield "model_seconds", (model, "failed" if event.error else "succeeded"), event.seconds
            for kind in ("input", "output", "cached"):
                yield "tokens", (workflow, model, kind), getattr(usage, f"{kind}_tokens")
            yield "cost_dollars", (workflow, model), usage.known_cost
            yield "unpriced_calls", (workflow, model), usage.unpriced_calls
        case kinds.ToolCalled():
            status = "refused" if event.was_refused else "failed" if event.error else "succeeded"
            yield "tool_seconds", (event.tool, status), event.seconds
        case kinds.Escalated():
            yield "escalations", (workflow, event.handoff.kind), 1
