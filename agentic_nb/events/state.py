"""A run's state, which changes only by applying events."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args

from agentic_nb.events import kinds
from agentic_nb.events.status import INTERRUPTED, RUNNING, WAITING, move
from agentic_nb.events.step_state import CallLog, Items, Progress, StepState
from agentic_nb.events.trace import Trace, TraceEvent
from agentic_nb.events.values import PLACEHOLDER, Decision, Finding, Gate, Handoff

T = TypeVar("T")


class RunState(Progress):
    def __init__(self, names: Iterable[str]) -> None:
        self.decisions: dict[tuple[str, Decision], Gate] = {}  # A resume repeats some.
        self._begin({name: StepState(name) for name in names})

    def _begin(self, steps: dict[str, StepState]) -> None:
        self.steps = steps
        self.by_path = dict(steps)
        self.gates: dict[str, Gate] = {}
        self.unanswered: dict[str, Gate] = {}  # By path. They closed with nobody deciding.
        # By the model that stood in: how often it did, and why at first.
        self.fallbacks: dict[str, tuple[int, str]] = {}
        # By tool: how often a call of it was refused, and why at first.
        self.refusals: dict[str, tuple[int, str]] = {}
        self.findings: Counter[Finding] = Counter()
        self.handoffs: list[Handoff] = []
        self.sink_errors: list[str] = []
        self.sample: int | None = None
        self.changes: Sequence[str] = ()
        self.replay: str | None = None
        self.notebook: str | None = None
        self.has_data = True  # False for a run whose record has only the picture.
        self.packages: Mapping[str, str] = {}
        self.inexact: dict[str, str] = {}  # Of a run read from the store: why, by step.

    def restart(self, names: Iterable[str]) -> None:
        """For a resume. Spend and decisions carry over."""
        earlier, usage, decisions = self.steps, self.usage, self.decisions
        vars(self).clear()
        self.usage, self.decisions = usage, decisions
        self._begin({n: earlier[n].anew() if n in earlier else StepState(n) for n in names})

    def interrupt(self, at: float) -> None:
        """The events end here, because the process died."""
        self.unanswered |= {gate.path: gate for gate in self.gates.values()}
        self.gates.clear()
        for subject in (self, *self.by_path.values()):
            if subject.is_active:
                subject.status, subject.ended = INTERRUPTED, max(at, subject.started or 0)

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
        if self.started is not None:
            self.restart(event.names)
        if not event.is_queued:
            self.status = move("the run", self.status, RUNNING)
        self.started, self.sample = event.at, event.sample

    def _run_described(self, event: kinds.RunDescribed) -> None:
        self.changes, self.replay, self.notebook = event.changes, event.replay, event.notebook

    def _run_ended(self, event: kinds.RunEnded) -> None:
        self.status = move("the run", self.status, event.outcome.status)
        self.ended = event.at
        self.outcome, self.packages = event.outcome, event.packages or {}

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
        step.retries += 1
        step.last_error = event.after_error

    def _round_started(self, event: kinds.RoundStarted) -> None:
        step = self.by_path[event.step]
        step.round = max(step.round, event.round)

    def _items_counted(self, event: kinds.ItemsCounted) -> None:
        step = self.by_path[event.step]
        step.items = Items(event.total, event.available, event.labels and event.labels.result)
        if len(step.earlier_usage) == event.total:
            step.items.usage = list(step.earlier_usage)

    def _item_drawn(self, event: kinds.ItemDrawn) -> None:
        items = self.by_path[event.step].items
        assert items is not None
        items.add()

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
        if event.decision is None:
            self.unanswered[event.gate.path] = event.gate
        else:
            self.decisions[event.gate.path, event.decision] = event.gate
            self.unanswered.pop(event.gate.path, None)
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
            caller.traces[event.item].end_exchange(event.error)
        if event.fallback_reason:
            _tally(self.fallbacks, event.model, event.fallback_reason)
        self.usage += event.usage
        self.placeholder |= event.placeholder
        for step, item in self._lineage(event.step, event.item):
            step.usage += event.usage
            step.placeholder |= event.placeholder
            if step.items is not None and item is not None:
                step.items.usage[item] += event.usage

    def _reused(self, event: kinds.Reused) -> None:
        if event.model:
            caller = self.by_path[event.step]
            caller.log = caller.log or CallLog()
            caller.log.answers[event.model] += 1
            if caller.traces and event.item in caller.traces:
                caller.traces[event.item].end_exchange(None)
        subjects: list[Progress] = [self]
        for step, item in self._lineage(event.step, event.item):
            subjects.append(step)
            if step.items is not None and item is not None:
                step.items.reused.add(item)
        for subject in subjects:
            subject.cached += event.source == "cache"
            subject.resumed += event.source == "resume"
            subject.replayed += event.source == "record"
            subject.placeholder |= event.model == PLACEHOLDER
            subject.saved_seconds += event.seconds
            if event.saved:
                subject.saved += event.saved

    def _ran_again(self, event: kinds.RanAgain) -> None:
        for step, _ in self._lineage(event.step):
            step.why_again = step.why_again or event.reason

    def _for_subscribers(self, event: kinds.Event) -> None:
        pass

    def _tool_called(self, event: kinds.ToolCalled) -> None:
        step = self.by_path[event.step]
        step.tool_calls = _with(step.tool_calls, event)
        if event.was_refused and event.by_model:
            _tally(self.refusals, event.tool, event.error or "")

    def _flagged(self, event: kinds.Flagged) -> None:
        step = self.by_path[event.step]
        step.flags = _with(step.flags, event)
        self.findings.update(event.findings)

    def _routed(self, event: kinds.Routed) -> None:
        step = self.by_path[event.step]
        step.plans = step.plans or {}
        step.plans[event.item] = event.subtasks

    def _checked(self, event: kinds.Checked) -> None:
        step = self.by_path[event.step]
        step.checks = _with(step.checks, event)
        step.corrections += event.corrections > 0

    def _escalated(self, event: kinds.Escalated) -> None:
        step = self.by_path[event.step]
        step.escalations = _with(step.escalations, event)
        self.handoffs.append(event.handoff)

    def _sink_failed(self, event: kinds.SinkFailed) -> None:
        self.sink_errors.append(event.error)

    def _traced(self, event: TraceEvent) -> None:
        step = self.by_path[event.step]
        if isinstance(event, kinds.ModelAsked):
            step.last_asked = event.model
        step.traces = step.traces or {}
        if event.item not in step.traces:
            step.traces[event.item] = Trace()
        step.traces[event.item].apply(event)


def _with(entries: Sequence[T], entry: T) -> list[T]:
    """Most steps have none, and share one empty tuple."""
    entries = entries if isinstance(entries, list) else []
    entries.append(entry)
    return entries


def _tally(counts: dict[str, tuple[int, str]], name: str, reason: str) -> None:
    count, first_reason = counts.get(name, (0, reason))
    counts[name] = count + 1, first_reason


def _set_waiting(subject: Progress, name: str, waiting: bool) -> None:
    status = WAITING if waiting else RUNNING
    if subject.status is not status:
        subject.status = move(name, subject.status, status)


_HANDLERS: dict[type, Callable[[RunState, Any], None]] = {
    kinds.RunStarted: RunState._run_started,
    kinds.RunDescribed: RunState._run_described,
    kinds.RunEnded: RunState._run_ended,
    kinds.ChildStarted: RunState._child_started,
    kinds.StepStarted: RunState._step_started,
    kinds.StepEnded: RunState._step_ended,
    kinds.RetryStarted: RunState._retry_started,
    kinds.RoundStarted: RunState._round_started,
    kinds.ItemsCounted: RunState._items_counted,
    kinds.ItemDrawn: RunState._item_drawn,
    kinds.ItemEnded: RunState._item_ended,
    kinds.GateOpened: RunState._gate_opened,
    kinds.GateClosed: RunState._gate_closed,
    kinds.ModelCalled: RunState._model_called,
    kinds.ToolCalled: RunState._tool_called,
    kinds.Reused: RunState._reused,
    kinds.RanAgain: RunState._ran_again,
    **dict.fromkeys(
        (kinds.FunctionSeen, kinds.ToolBegun, kinds.Kept, kinds.SpendHeld),
        RunState._for_subscribers,
    ),
    **dict.fromkeys(
        (kinds.Asked, kinds.Answered, kinds.Sending, kinds.Received), RunState._for_subscribers
    ),
    kinds.Flagged: RunState._flagged,
    kinds.Routed: RunState._routed,
    kinds.Checked: RunState._checked,
    kinds.Escalated: RunState._escalated,
    kinds.SinkFailed: RunState._sink_failed,
    **dict.fromkeys(get_args(TraceEvent), RunState._traced),
}
