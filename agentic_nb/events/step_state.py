"""What is known of one step of a run."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from agentic_nb.events import kinds
from agentic_nb.events.status import PENDING, Status
from agentic_nb.events.trace import Trace
from agentic_nb.events.values import Decision, Outcome, Subtask, Usage

Log = Literal["calls", "tool_calls", "flags", "checks", "escalations"]


class Progress:
    """What runs and steps have in common. Defaults live on the class, so making one is cheap."""

    status: Status = PENDING
    started: float | None = None
    ended: float | None = None
    usage = Usage()
    placeholder = False
    outcome = Outcome(PENDING)
    cached = 0  # Results and replies that came from the cache.
    resumed = 0  # Those that a resume did not have to get again.
    replayed = 0  # Those, and the decisions, that came from a record.
    saved = Usage()  # What all of them once took.
    saved_seconds = 0.0

    @property
    def seconds(self) -> float | None:
        return None if self.started is None else (self.ended or time.time()) - self.started

    @property
    def is_active(self) -> bool:
        return self.started is not None and self.ended is None

    @property
    def outputs(self) -> Mapping[str, Any]:
        outcome = self.outcome
        return (outcome.salvage or {}) if outcome.outputs is None else outcome.outputs

    @property
    def error(self) -> str | None:
        return self.outcome.error


class Items:
    """The items of a `for_each`, by position."""

    def __init__(self, total: int, available: int | None, labels: Any) -> None:
        self.labels = labels
        self.available = available
        self.reused: set[int] = set()
        self.outcomes = [Outcome(PENDING)] * total
        self.seconds = [0.0] * total
        self.usage = [Usage()] * total
        self.counts: Counter[Status] = Counter()
        self.first_error: str | None = None

    def add(self) -> None:
        self.outcomes.append(Outcome(PENDING))
        self.seconds.append(0.0)
        self.usage.append(Usage())


class CallLog:
    """One step's requests to models."""

    def __init__(self) -> None:
        self.calls: list[kinds.ModelCalled] = []
        self.answers: Counter[str] = Counter()  # By model.

    def add(self, call: kinds.ModelCalled) -> None:
        self.calls.append(call)
        if not call.error:
            self.answers[call.model] += 1


class StepState(Progress):
    """One step of a run: `run.steps[name]`."""

    attempt = 1
    round = 0
    retries = corrections = 0  # Over all of its items and rounds.
    log: CallLog | None = None
    items: Items | None = None
    traces: dict[int | None, Trace] | None = None  # By item.
    last_error: str | None = None  # Of an attempt that was retried.
    last_asked: str | None = None  # A model, known only while the run is watched.
    tool_calls: Sequence[kinds.ToolCalled] = ()
    flags: Sequence[kinds.Flagged] = ()
    checks: Sequence[kinds.Checked] = ()
    escalations: Sequence[kinds.Escalated] = ()
    plans: dict[int | None, Sequence[Subtask]] | None = None  # Of a `route`, by item.
    open_gates = 0
    why_again: str | None = None  # Why it ran, although there was something to reuse.
    earlier_usage: Sequence[Usage] = ()  # Of its items, before a resume.
    # The step that runs this one's workflow as a child, and for which of its items.
    parent: "StepState | None" = None
    parent_item: int | None = None

    _by_item: dict[str, tuple[int, dict[int, list[Any]]]] | None = None

    def __init__(self, path: str) -> None:
        self.path = path

    def of_item(self, log: Log, item: int | None) -> Any:
        """All of that log, or one item's part. It is sorted once, since an export asks for each."""
        events = getattr(self, log)
        if item is None:
            return events
        self._by_item = self._by_item or {}
        seen, groups = self._by_item.get(log, (0, {}))
        for event in events[seen:]:
            groups.setdefault(event.item, []).append(event)
        self._by_item[log] = len(events), groups
        return groups.get(item, [])

    def anew(self) -> "StepState":
        """For a resume: only what it has spent and done carries over."""
        step = StepState(self.path)
        step.usage, step.log, step.tool_calls = self.usage, self.log, self.tool_calls
        step.earlier_usage = self.items.usage if self.items else self.earlier_usage
        return step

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
        """Why the step was skipped, or whose work it shares."""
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
