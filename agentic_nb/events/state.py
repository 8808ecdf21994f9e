"""A run's state, which changes only by applying events."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, get_args

from agentic_nb.events import kinds
from agentic_nb.events.status import PENDING, RUNNING, WAITING, Status, move
from agentic_nb.events.trace import Trace, TraceEvent
from agentic_nb.events.values import Decision, Gate, Outcome, Usage


class _Progress:
    """What runs and steps have in common. Defaults live on the class, so making one is cheap."""

    status: Status = PENDING
    started: float | None = None
    ended: float | None = None
    usage = Usage()
    placeholder = False
    outcome = Outcome(PENDING)

    @property
    def seconds(self) -> float | None:
        return None if self.started is None else (self.ended or time.time()) - self.started

    @property
    def is_active(self) -> bool:
        return self.started is not None and self.ended is None

    @property
    def outputs(self) -> Mapping[str, Any]:
        return {} if self.outcome.outputs is None else self.outcome.outputs

    @property
    def error(self) -> str | None:
        return self.outcome.error


class Items:
    """The items of a `for_each`, by position."""

    def __init__(self, total: int) -> None:
        self.outcomes = [Outcome(PENDING)] * total
        self.seconds = [0.0] * total
        self.usage = [Usage()] * total
        self.counts: Counter[Status] = Counter()
        self.first_error: str | None = None


class CallLog:
    """One step's requests to models."""

    def __init__(self) -> None:
        self.calls: list[kinds.ModelCalled] = []
        self.answers: Counter[str] = Counter()  # By model.

    def add(self, call: kinds.ModelCalled) -> None:
        self.calls.append(call)
        if not call.error:
            self.answers[call.model] += 1


class StepState(_Progress):
    """One step of a run: `run.steps[name]`."""

    attempt = 1
    round = 0
    log: CallLog | None = None
    items: Items | None = None
    traces: dict[int | None, Trace] | None = None  # By item.
    last_error: str | None = None  # Of an attempt that was retried.
    last_asked: str | None = None  # A model, known only while the run is watched.
    open_gates = 0
    # The step that runs this one's workflow as a child, and for which of its items.
    parent: "StepState | None" = None
    parent_item: int | None = None

    def __init__(self, path: str) -> None:
        self.path = path

    @property
    def result(self) -> Any:
        return self.outcome.result

    @property
    def model(self) -> str | list[str | None] | None:
        """The model that gave the result. For a `for_each`, that of each item."""
        return self.outcome.model

    @property
    def calls(self) -> list[kinds.ModelCalled]:
        """Each request to a model, in the order that they ended."""
        return self.log.calls if self.log else []

    @property
    def traceback(self) -> str | None:
        return self.outcome.traceback

    @property
    def reason(self) -> str | None:
        """Why the step was skipped."""
        return self.outcome.reason

    @property
    def decision(self) -> Decision | list[Decision | None] | None:
        return self.outcome.decision

    @property
    def exhausted(self) -> bool:
        return self.outcome.exhausted

    def __repr__(self) -> str:
        detail = self.error or self.reason
        return f"<Step {self.path!r} {self.status}{f': {detail}' if detail else ''}>"


class RunState(_Progress):
    def __init__(self, names: Iterable[str]) -> None:
        self.steps = {name: StepState(name) for name in names}
        self.by_path = dict(self.steps)
        self.gates: dict[str, Gate] = {}
        self.decisions: list[tuple[Gate, Decision]] = []
        # By the model that stood in: how often it did, and why at first.
        self.fallbacks: dict[str, tuple[int, str]] = {}

    def apply(self, event: kinds.Event) -> None:
        _HANDLERS[type(event)](self, event)

    def _lineage(
        self, path: str, item: int | None = None
    ) -> Iterator[tuple[StepState, int | None]]:
        step: StepState | None = self.by_path[path]
        while step is not None:
            yield step, item
            item = step.parent_item
            step = step.parent

    def _run_started(self, event: kinds.RunStarted) -> None:
        self.status = move("the run", self.status, RUNNING)
        self.started = event.at

    def _run_ended(self, event: kinds.RunEnded) -> None:
        self.status = move("the run", self.status, event.outcome.status)
        self.ended = event.at
        self.outcome = event.outcome

    def _child_started(self, event: kinds.ChildStarted) -> None:
        prefix = kinds.item_path(event.step, event.item)
        for name in event.names:
            step = StepState(f"{prefix}/{name}")
            step.parent, step.parent_item = self.by_path[event.step], event.item
            self.by_path[step.path] = step

    def _step_started(self, event: kinds.StepStarted) -> None:
        step = self.by_path[event.step]
        step.status = move(event.step, step.status, RUNNING)
        step.started = event.at

    def _step_ended(self, event: kinds.StepEnded) -> None:
        step = self.by_path[event.step]
        step.status = move(event.step, step.status, event.outcome.status)
        step.ended = event.at
        step.outcome = event.outcome

    def _retry_started(self, event: kinds.RetryStarted) -> None:
        step = self.by_path[event.step]
        step.attempt = max(step.attempt, event.attempt)
        step.last_error = event.after_error

    def _round_started(self, event: kinds.RoundStarted) -> None:
        step = self.by_path[event.step]
        step.round = max(step.round, event.round)

    def _items_counted(self, event: kinds.ItemsCounted) -> None:
        self.by_path[event.step].items = Items(event.total)

    def _item_ended(self, event: kinds.ItemEnded) -> None:
        items = self.by_path[event.step].items
        assert items is not None
        items.outcomes[event.item] = event.outcome
        items.seconds[event.item] = event.seconds
        items.counts[event.outcome.status] += 1
        items.first_error = items.first_error or event.outcome.error

    def _gate_opened(self, event: kinds.GateOpened) -> None:
        self.gates[event.gate.id] = event.gate
        self._count_gate(event.step, +1)

    def _gate_closed(self, event: kinds.GateClosed) -> None:
        del self.gates[event.gate.id]
        if event.decision is not None:
            self.decisions.append((event.gate, event.decision))
        self._count_gate(event.step, -1)

    def _count_gate(self, path: str, change: int) -> None:
        """A step, its parents and the run are waiting while a gate is open inside them."""
        for step, _ in self._lineage(path):
            step.open_gates += change
            _set_waiting(step, step.path, step.open_gates > 0)
        _set_waiting(self, "the run", bool(self.gates))

    def _model_called(self, event: kinds.ModelCalled) -> None:
        caller = self.by_path[event.step]
        caller.log = caller.log or CallLog()
        caller.log.add(event)
        if caller.traces and event.item in caller.traces:
            caller.traces[event.item].end_exchange(event)
        if event.fallback_reason:
            count, reason = self.fallbacks.get(event.model, (0, event.fallback_reason))
            self.fallbacks[event.model] = count + 1, reason
        self.usage += event.usage
        self.placeholder |= event.placeholder
        for step, item in self._lineage(event.step, event.item):
            step.usage += event.usage
            step.placeholder |= event.placeholder
            if step.items is not None and item is not None:
                step.items.usage[item] += event.usage

    def _traced(self, event: TraceEvent) -> None:
        step = self.by_path[event.step]
        if isinstance(event, kinds.ModelAsked):
            step.last_asked = event.model
        step.traces = step.traces or {}
        if event.item not in step.traces:
            step.traces[event.item] = Trace()
        step.traces[event.item].apply(event)


def _set_waiting(subject: _Progress, name: str, waiting: bool) -> None:
    status = WAITING if waiting else RUNNING
    if subject.status is not status:
        subject.status = move(name, subject.status, status)


_HANDLERS: dict[type, Callable[[RunState, Any], None]] = {
    kinds.RunStarted: RunState._run_started,
    kinds.RunEnded: RunState._run_ended,
    kinds.ChildStarted: RunState._child_started,
    kinds.StepStarted: RunState._step_started,
    kinds.StepEnded: RunState._step_ended,
    kinds.RetryStarted: RunState._retry_started,
    kinds.RoundStarted: RunState._round_started,
    kinds.ItemsCounted: RunState._items_counted,
    kinds.ItemEnded: RunState._item_ended,
    kinds.GateOpened: RunState._gate_opened,
    kinds.GateClosed: RunState._gate_closed,
    kinds.ModelCalled: RunState._model_called,
    **dict.fromkeys(get_args(TraceEvent), RunState._traced),
}
