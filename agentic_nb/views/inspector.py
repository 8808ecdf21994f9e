"""Which values the inspector shows for a step, an item or the run, most telling first."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from agentic_nb.events.kinds import Checked, Escalated, Flagged, ModelCalled, ToolCalled, item_path
from agentic_nb.events.status import PENDING, RUNNING
from agentic_nb.events.step_state import Items, StepState
from agentic_nb.events.trace import Trace
from agentic_nb.events.values import Decision, Outcome, Usage
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.text import to_text
from agentic_nb.views import captions
from agentic_nb.views.corrections import corrections
from agentic_nb.views.subject import Subject

ITEMS = "Items"

_MOST_LABELS, _SHOWN_LABELS, _LONGEST_LABEL = 200, 8, 80

Sections = dict[str, Mapping[str, Any]]  # By title, then by label.


def run_sections(subject: Subject) -> Sections:
    error = {"": subject.state.error} if subject.state.error else {}
    spending = [
        {"step": name, **_usage_row(step.usage)}
        for name, step in subject.state.steps.items()
        if step.usage.calls
    ]
    return {
        "Error": error,
        "Outputs": subject.state.outputs,
        "Inputs": subject.inputs,
        "Usage": {"": spending} if spending else {},
    }


def _usage_row(usage: Usage) -> dict[str, Any]:
    return {
        "calls": usage.calls,
        "tokens in": usage.input_tokens,
        "cached": usage.cached_tokens,
        "out": usage.output_tokens,
        "cost": captions.cost(usage),
    }


def step_sections(
    subject: Subject, state: StepState, item: int | None, step: Step, owner: Definition
) -> Sections:
    outcome = state.items.outcomes[item] if state.items and item is not None else state.outcome
    trace = (state.traces or {}).get(item) or Trace()
    written = owner.document
    corrected = corrections(subject, item_path(state.path, item), outcome)
    return {
        "Error": _error(outcome),
        "Decision": _decision(outcome) | dict(corrected),
        "Escalated": _table(state.of_item("escalations", item), _handoff_row),
        ITEMS: _items(state, state.items) if state.items and item is None else {},
        "Outputs": _outputs(outcome),
        "Verification": _table(state.of_item("checks", item), _check_row),
        "Prompt and reply": dict(_conversation(subject, trace)),
        "Tool calls": _table(state.of_item("tool_calls", item), _tool_row),
        "Sanitizer": _table(state.of_item("flags", item), _flag_row),
        "Model calls": _calls(state, item),
        "Prints and plots": dict(_printed(subject, trace)),
        "Inputs": trace.inputs,
        "Why it was not reused": {"": f"Because {state.why_again}."} if state.why_again else {},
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
        return outcome.salvage or {}
    is_whole = isinstance(outcome.result, Mapping) and len(outcome.result) == len(outcome.outputs)
    return outcome.outputs if is_whole and outcome.outputs else {"result": outcome.result}


def _conversation(subject: Subject, trace: Trace) -> Iterator[tuple[str, str]]:
    """Newest first, so that a reply streams in where it can be seen."""
    for exchange in reversed(trace.exchanges):
        number = f" {exchange.number}" if trace.exchanges[-1].number > 1 else ""
        reply = "".join(exchange.reply)
        if exchange.error:
            yield f"Failure{number}", exchange.error
        else:
            yield (
                f"Reply{number}",
                reply if exchange.has_ended else subject.redact.unfinished(reply) + "…",
            )
        yield f"Prompt{number}", exchange.prompt
        if exchange.attached:
            yield f"Attachments{number}", ", ".join(exchange.attached)
    if trace.exchanges:
        yield "System prompt", trace.exchanges[-1].system


def _table(shown: Sequence[Any], row: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    def numbered(position: int) -> dict[str, Any]:
        event = shown[position]
        return row(event) if event.item is None else {"item": event.item} | row(event)

    return {"": _Rows(len(shown), numbered)} if shown else {}


def _tool_row(call: ToolCalled) -> dict[str, Any]:
    return {
        "tool": call.tool,
        "arguments": call.arguments,
        "result": f"✕ {call.error}" if call.error else call.result,
        "time": captions.duration(call.seconds or None),
        "approval": str(call.decision or ""),
    }


def _handoff_row(event: Escalated) -> dict[str, Any]:
    handoff = event.handoff
    return {
        "what": handoff.path,
        "kind": handoff.kind,
        "tried": handoff.errors,
        "next": handoff.next_action,
        "partial results": handoff.partial_results,
    }


def _check_row(check: Checked) -> dict[str, Any]:
    verdict = "✓ passed" if check.criticism is None else f"✕ {check.criticism}"
    return {"try": check.corrections + 1, "verdict": verdict}


def _flag_row(flag: Flagged) -> dict[str, Any]:
    return {"in": flag.source, "what": ", ".join(map(captions.finding_note, flag.findings))}


def _calls(state: StepState, item: int | None) -> dict[str, Any]:
    usage = state.items.usage[item] if state.items and item is not None else state.usage
    table = _table(state.of_item("calls", item), _call_row)
    return {captions.usage_note(usage): rows for rows in table.values()}


def _call_row(call: ModelCalled) -> dict[str, Any]:
    return {
        "model": call.model,
        "time": captions.duration(call.seconds),
        "usage": captions.usage_note(call.usage),
        "note": call.error or call.fallback_reason or "",
    }


def _printed(subject: Subject, trace: Trace) -> Iterator[tuple[str, Any]]:
    if trace.printed_too_much:
        yield "The start of what was printed", subject.redact.unfinished("".join(trace.printed))
    elif trace.printed:
        yield "", "".join(trace.printed)
    yield from ((f"Plot {number}", image) for number, image in enumerate(trace.images, start=1))


def _items(step: StepState, items: Items) -> dict[str, Any]:
    answers = [outcome.outputs for outcome in items.outcomes if outcome.outputs]
    tallies = (_tally(name, answers) for name in answers[0]) if answers else ()
    return {"; ".join(filter(None, tallies)): _item_rows(step, items)}


def _tally(name: str, answers: Sequence[Mapping[str, Any]]) -> str | None:
    """Of an output that is a label. A batch that leans to one is a sign of a poor prompt."""
    counts: Counter[str | bool] = Counter()
    for outputs in answers:
        if not isinstance(label := outputs.get(name), str | bool):
            return None
        counts[label] += 1
        if len(counts) > min(_MOST_LABELS, len(answers) / 2) or len(str(label)) > _LONGEST_LABEL:
            return None
    shown = [f"{to_text(label)} {count:,}" for label, count in counts.most_common(_SHOWN_LABELS)]
    return f"{name}: {' · '.join(shown)}{' · …' * (len(counts) > len(shown))}"


def _item_rows(step: StepState, items: Items) -> "_Rows":
    def row(index: int) -> dict[str, Any]:
        outcome, usage = items.outcomes[index], items.usage[index]
        trace = (step.traces or {}).get(index)
        status = RUNNING if trace and outcome.status is PENDING else outcome.status
        cells = {"item": trace.item_value} if trace and trace.item_value is not None else {}
        cells |= {
            "status": f"{captions.SYMBOLS[status]} {status}{', reused' * (index in items.reused)}",
            "time": captions.duration(items.seconds[index] or None),
            "result": outcome.error or ("" if outcome.outputs is None else outcome.result),
        }
        if step.log:
            cells["model"] = outcome.model or ""
        return cells | ({"cost": captions.cost(usage)} if usage.calls else {})

    return _Rows(len(items.outcomes), row)


class _Rows(Sequence[Any]):
    """Each row is made only when its page is shown."""

    def __init__(self, length: int, row: Callable[[int], Mapping[str, Any]]) -> None:
        self._positions = range(length)
        self._row = row

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._row(position) for position in self._positions[index]]
        return self._row(self._positions[index])
