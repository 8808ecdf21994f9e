"""Which values the inspector shows for a step, an item or the run, most telling first."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from agentic_nb.events.state import Items, StepState
from agentic_nb.events.status import PENDING, RUNNING
from agentic_nb.events.trace import Trace
from agentic_nb.events.values import Decision, Outcome
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.views import captions
from agentic_nb.views.subject import Subject

ITEMS = "Items"

Sections = dict[str, Mapping[str, Any]]  # By title, then by label.


def run_sections(subject: Subject) -> Sections:
    error = {"": subject.state.error} if subject.state.error else {}
    return {"Error": error, "Outputs": subject.state.outputs, "Inputs": subject.inputs}


def step_sections(
    subject: Subject, state: StepState, item: int | None, step: Step, owner: Definition
) -> Sections:
    outcome = state.items.outcomes[item] if state.items and item is not None else state.outcome
    trace = (state.traces or {}).get(item) or Trace()
    written = owner.document
    return {
        "Error": _error(outcome),
        "Decision": _decision(outcome),
        ITEMS: {"": _ItemRows(state, state.items)} if state.items and item is None else {},
        "Outputs": _outputs(outcome),
        "Prompt and reply": dict(_conversation(subject, trace)),
        "Prints and plots": dict(_printed(subject, trace)),
        "Inputs": trace.inputs,
        "Retries": {"The last retry came after": state.last_error} if state.last_error else {},
        "Definition": {
            "": written.text_of(("steps", step.position)) or written.data["steps"][step.position]
        },
    }


def _error(outcome: Outcome) -> dict[str, str]:
    if not outcome.error or outcome.decision:
        return {}
    return {"": outcome.error} | ({"Traceback": outcome.traceback} if outcome.traceback else {})


def _decision(outcome: Outcome) -> dict[str, str]:
    decision = outcome.decision
    return {"": captions.decision_record(decision)} if isinstance(decision, Decision) else {}


def _outputs(outcome: Outcome) -> Mapping[str, Any]:
    if outcome.outputs is None:
        return {}
    is_whole = isinstance(outcome.result, Mapping) and len(outcome.result) == len(outcome.outputs)
    return outcome.outputs if is_whole and outcome.outputs else {"result": outcome.result}


def _conversation(subject: Subject, trace: Trace) -> Iterator[tuple[str, str]]:
    """Newest first, so that a reply streams in where it can be seen."""
    for exchange in reversed(trace.exchanges):
        number = f" {exchange.number}" if trace.exchanges[-1].number > 1 else ""
        reply = "".join(exchange.reply)
        yield (
            f"Reply{number}",
            reply if exchange.finished else subject.redact.unfinished(reply) + "…",
        )
        yield f"Prompt{number}", exchange.prompt
    if trace.exchanges:
        yield "System prompt", trace.exchanges[-1].system


def _printed(subject: Subject, trace: Trace) -> Iterator[tuple[str, Any]]:
    if trace.printed_too_much:
        yield "The start of what was printed", subject.redact.unfinished("".join(trace.printed))
    elif trace.printed:
        yield "", "".join(trace.printed)
    yield from ((f"Plot {number}", image) for number, image in enumerate(trace.images, start=1))


class _ItemRows(Sequence[Any]):
    """A row for each item, made only when its page is shown."""

    def __init__(self, step: StepState, items: Items) -> None:
        self._step = step
        self._items = items

    def __len__(self) -> int:
        return len(self._items.outcomes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        outcome = self._items.outcomes[index]
        has_begun = outcome.status is PENDING and index in (self._step.traces or ())
        status = RUNNING if has_begun else outcome.status
        return {
            "status": f"{captions.SYMBOLS[status]} {status}",
            "time": captions.duration(self._items.seconds[index] or None),
            "result": outcome.error or ("" if outcome.outputs is None else outcome.result),
        }
