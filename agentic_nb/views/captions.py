"""The words that describe a run and its steps, the same in every view."""

from collections import Counter

from agentic_nb.errors import Severity
from agentic_nb.events.status import (
    CANCELLED,
    FAILED,
    INTERRUPTED,
    PENDING,
    REJECTED,
    RUNNING,
    SKIPPED,
    SUCCEEDED,
    WAITING,
    Status,
)
from agentic_nb.events.step_state import Items, Progress, StepState
from agentic_nb.events.values import Decision, Finding, Usage
from agentic_nb.spec.definition import (
    Assignment,
    ModelAction,
    PythonAction,
    RouteAction,
    Step,
    ToolAction,
    WorkflowAction,
)
from agentic_nb.spec.text import dollars, quantity
from agentic_nb.views.subject import Subject

SYMBOLS = {
    PENDING: "○",
    RUNNING: "▸",
    WAITING: "?",
    SUCCEEDED: "✓",
    FAILED: "✕",
    REJECTED: "⊘",
    SKIPPED: "»",
    CANCELLED: "■",
    INTERRUPTED: "■",
}
_SANITIZED = {"flag": "flagged", "redact": "redacted", "ask": "asked about", "block": "blocked"}


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m {rest}s" if minutes < 60 else f"{minutes // 60}h {minutes % 60}m"


def kind_caption(step: Step, state: StepState) -> str:
    match step.action:
        case (
            PythonAction(assignment=Assignment(name)) | WorkflowAction(assignment=Assignment(name))
        ):
            return f"agent · {name}"
        case RouteAction(team=team):
            return f"route · {', '.join(team)}"
        case PythonAction(target=target):
            return f"python · {target}"
        case ToolAction(tool=tool):
            return f"tool · {tool}"
        case WorkflowAction(child=child):
            return f"workflow · {child.name}"
        case ModelAction(model=model, role=role):
            answered = [name for name, _ in state.log.answers.most_common()] if state.log else []
            named = state.last_asked or (model if isinstance(model, str) else None)
            if not (names := answered or (named.split(",") if named else [])):
                return f"model · {role}" if role else "model"
            others = f" +{len(names) - 1}" if names[1:] else ""
            who = role if step.action.persona and step.action.persona.text else "model"
            return f"{who} · {names[0].partition(':')[2] or names[0]}{others}"
    return step.action.kind


def step_note(step: StepState) -> str:
    """The status, and what else there is to say about it."""
    if isinstance(step.decision, Decision):
        return f"{'replayed: ' * bool(step.replayed)}{step.decision}"
    if step.reason:
        return f"skipped: {step.reason}" if step.status is SKIPPED else step.reason
    notes = []
    if step.plans and not step.items and "outcome" in step.outputs:
        notes.append(str(step.outputs["outcome"]))
    if step.items:
        notes += _item_notes(step.items, is_cut_short=step.outcome.severity is Severity.FATAL)
    is_counted = step.items is not None or step.cached + step.resumed + step.replayed > 1
    notes += reuse_notes(step, is_counted)
    if step.round:
        notes.append(f"round {step.round}{' (limit)' if step.exhausted else ''}")
    if step.corrections:
        notes.append(f"{step.corrections:,} correction{'s' * (step.corrections > 1)}")
    elif step.checks and step.status is SUCCEEDED:
        notes.append("verified")
    if step.escalations:
        notes.append(f"{len(step.escalations):,} escalated")
    if step.attempt > 1:
        notes.append(f"attempt {step.attempt}")
    if step.status is RUNNING and step.calls and step.calls[-1].error:
        notes.append("retrying")
    if step.flags:
        notes.append(f"{len(step.flags):,} flagged")
    if step.tool_calls and step.tool_calls[0].by_model:
        notes.append(f"{len(step.tool_calls):,} tool call{'s' * (len(step.tool_calls) > 1)}")
    if step.usage.calls or step.placeholder:
        notes.append(cost(step.usage))
    if step.usage.tokens:
        notes.append(f"{_rounded(step.usage.tokens)} tokens")
    goes_without_saying = notes and step.status in (RUNNING, SUCCEEDED)
    return " · ".join(notes if goes_without_saying else dict.fromkeys([step.status, *notes]))


def _item_notes(items: Items, is_cut_short: bool) -> list[str]:
    """Items that were cut short, as by the budget, did not fail by themselves."""
    counts, looked_at = items.counts, items.outcomes if is_cut_short else ()
    stopped = sum(o.severity is Severity.FATAL and o.status is FAILED for o in looked_at)
    setbacks = {FAILED: counts[FAILED] - stopped, REJECTED: counts[REJECTED], "stopped": stopped}
    done = f"{counts[SUCCEEDED]:,}/{len(items.outcomes):,} done"
    return [done, *(f"{count:,} {word}" for word, count in setbacks.items() if count)]


def reuse_notes(subject: Progress, is_counted: bool = True) -> list[str]:
    counts = {"cached": subject.cached, "reused": subject.resumed, "replayed": subject.replayed}
    notes = [f"{count:,} {word}" if is_counted else word for word, count in counts.items() if count]
    if subject.saved.known_cost:
        notes.append(f"saved {cost(subject.saved)}")
    elif subject.saved.tokens:
        notes.append(f"saved {_rounded(subject.saved.tokens)} tokens")
    elif subject.saved_seconds:
        notes.append(f"saved {duration(subject.saved_seconds)}")
    return notes


def cost(usage: Usage) -> str:
    if usage.cost is not None:
        return dollars(usage.cost)
    return f"at least {dollars(usage.known_cost)}" if usage.known_cost else "cost unknown"


def usage_note(usage: Usage) -> str:
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    tokens = f"{usage.input_tokens:,} tokens in{cached}, {usage.output_tokens:,} out"
    return f"{tokens} · {cost(usage)}" if usage.tokens else cost(usage)


def finding_note(finding: Finding) -> str:
    return f"{_SANITIZED[finding.action]} {finding.name}"


def _rounded(count: float) -> str:
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return f"{count:.3g}"


def progress(step: StepState) -> tuple[float, float] | None:
    """The shares of a `for_each` that have succeeded and that have failed."""
    if step.items is None or not step.items.outcomes:
        return None
    counts, total = step.items.counts, len(step.items.outcomes)
    return counts[SUCCEEDED] / total, (counts[FAILED] + counts[REJECTED]) / total


def pace(step: StepState) -> str:
    """The rate of a running `for_each`, and the time that it leaves."""
    if (
        step.items is None
        or step.status is not RUNNING
        or not step.seconds
        or not step.items.counts
    ):
        return ""
    ended = step.items.counts.total()
    worked_on = ended - len(step.items.reused)  # The others took no time.
    rate = (worked_on if worked_on > 0 else ended) / step.seconds
    speed = f"{_rounded(float(f'{rate:.2g}'))}/s" if rate >= 1 else f"{rate * 60:.2g}/min"
    return f"{speed} · {duration((len(step.items.outcomes) - ended) / rate)} left"


def decision_record(decision: Decision) -> str:
    when = f"{decision.at:%Y-%m-%d %H:%M:%S} UTC"
    return f"{decision}\n{when} · content sha256:{decision.content_hash[:16]}"


def run_summary(subject: Subject) -> str:
    state = subject.state
    if state.started is None:
        parts = [f"{len(state.steps):,} step{'s' * (len(state.steps) > 1)}, not run"]
    else:
        counts = Counter(step.status for step in state.steps.values())
        statuses = (f"{counts[status]:,} {status}" for status in Status if counts[status])
        parts = [duration(state.seconds), ", ".join(statuses)]
    usage = state.usage
    if calls := usage.calls:
        parts.append(f"{calls:,} model call{'s' * (calls > 1)}, {usage.tokens:,} tokens")
    if usage.calls or state.placeholder:
        parts.append(cost(usage))
    parts += reuse_notes(state)
    if cap := subject.definition.budget:
        limits = (quantity(n, unit) for unit, n in cap._asdict().items() if n is not None)
        parts.append(f"budget {', '.join(limits)}")
    return " · ".join([*parts, f"run {subject.run_id}"] if subject.run_id else parts)
