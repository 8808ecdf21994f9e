"""A waiting run's gates, as interrupts."""

from typing import Any

from langgraph.types import interrupt
from pydantic import BaseModel, ConfigDict, ValidationError

from agentic_nb import host
from agentic_nb.errors import WorkflowError
from agentic_nb.events.values import Decision
from agentic_nb.runtime.run import Run

_FORMS = 'Resume with True, False, or {"approved": True, "comment": …, "by": …, "edits": {…}}.'


class _Answer(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    approved: bool
    comment: str = ""
    by: str = ""
    edits: dict[str, Any] = {}


def ask_about_gates(run: Run) -> None:
    """One at a time, so that a resume never has to say which it means."""
    for path, gate in run.waiting.items():
        asked = {
            "gate": path,
            "question": gate.question,
            "content": run.subject.data(gate.content),
            "editable": gate.editable,
        }
        problem = _answer(run, path, interrupt(asked))
        while problem:
            problem = _answer(run, path, interrupt(asked | {"problem": problem}))


def _answer(run: Run, path: str, given: Any) -> str | None:
    """What is wrong with it, if anything. Raising would leave the thread stuck on that value."""
    try:
        answer = _Answer.model_validate(given if isinstance(given, dict) else {"approved": given})
        decision = Decision(answer.approved, answer.by or host.user_name(), answer.comment)
        run.answer(path, decision, answer.edits)
    except ValidationError:
        return f"That is no answer. {_FORMS}"
    except WorkflowError as error:
        return str(error)
    return None
