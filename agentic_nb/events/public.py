"""Events as users see them: in their observers, over HTTP and in the log.

The engine's own events are free to change. These keep their types and their fields.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event
from agentic_nb.events.values import Outcome


@dataclass(frozen=True, slots=True)
class RunEvent:
    run: str
    type: str
    step: str | None = None  # Its path.
    item: int | None = None
    data: Mapping[str, Any] = field(default_factory=dict)


def as_public(run: str, event: Event) -> RunEvent | None:
    """None for one that only the engine has a use for."""
    if (told := _told(event)) is None:
        return None
    step, item = getattr(event, "step", None), getattr(event, "item", None)
    return RunEvent(run, told[0], step, item, told[1])


def _told(event: Event) -> tuple[str, dict[str, Any]] | None:
    match event:
        case kinds.RunStarted():
            name = "run_queued" if event.is_queued else "run_started"
            return name, {"at": event.at, "steps": list(event.names)}
        case kinds.RunEnded(outcome=outcome):
            ending = {"status": outcome.status, "error": outcome.error}
            return "run_ended", {"at": event.at, **ending, "outputs": outcome.best_effort}
        case kinds.StepStarted():
            return "step_started", {"at": event.at}
        case kinds.StepEnded(outcome=outcome):
            return "step_ended", {"at": event.at, **_ending(outcome), "reason": outcome.reason}
        case kinds.ItemsCounted():
            return "items_counted", _fields(event, "total")
        case kinds.ItemEnded():
            return "item_ended", {"seconds": event.seconds, **_ending(event.outcome)}
        case kinds.RetryStarted():
            return "retry_started", {"attempt": event.attempt, "error": event.after_error}
        case kinds.RoundStarted():
            return "round_started", _fields(event, "round")
        case kinds.GateOpened(gate=gate):
            return "gate_opened", {"gate": gate.path, **_fields(gate, "question", "content")}
        case kinds.GateClosed():
            return "gate_closed", {"gate": event.gate.path, "decision": event.decision}
        case kinds.ModelCalled():
            return "model_called", _fields(event, "model", "usage", "seconds", "error")
        case kinds.ToolCalled():
            return "tool_called", _fields(event, "tool", "arguments", "result", "seconds", "error")
        case kinds.Reused():
            return "reused", _fields(event, "source", "model")
        case kinds.Flagged():
            return "flagged", _fields(event, "source", "findings")
        case kinds.Routed():
            return "routed", _fields(event, "subtasks")
        case kinds.Checked():
            return "checked", {"passed": event.criticism is None, "criticism": event.criticism}
        case kinds.Escalated():
            return "escalated", _fields(event, "handoff")
    return None


def _ending(outcome: Outcome) -> dict[str, Any]:
    return _fields(outcome, "status", "error", "result")


def _fields(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}
