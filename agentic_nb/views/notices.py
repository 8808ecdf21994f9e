"""What a reader must know of a run before trusting its results."""

from collections.abc import Sequence
from itertools import islice
from pathlib import PurePath

from agentic_nb.events.status import FAILED, SUCCEEDED
from agentic_nb.spec.text import dollars, quantity, shorten
from agentic_nb.views.captions import duration, finding_note
from agentic_nb.views.subject import Subject

_MOST_NOTICES = 10
_MOST_PARTS = 8
_WORTH_TELLING = 1.2


def notices(subject: Subject) -> list[str]:
    state = subject.state
    found = ["Placeholder replies: no model wrote them."] if state.placeholder else []
    if state.replay:
        live = state.usage.calls
        others = f"{quantity(live, 'calls')} to models went live" if live else "no model was called"
        found.append(f"A replay of {PurePath(state.replay).name}: {others}.")
    if not state.has_data:
        found.append("Only the picture was recorded: no inputs, prompts, results or errors.")
    if handoffs := state.handoffs:
        more = f" And {len(handoffs) - 1:,} more: see `run.handoffs`." if handoffs[1:] else ""
        found.append(f"Escalated: {shorten(str(handoffs[0]), 400)}{more}")
    if state.sink_errors:
        lost = f"{len(state.sink_errors):,} of {len(state.handoffs):,} handoffs"
        found.append(f"The escalation sink failed for {lost}: {shorten(state.sink_errors[0], 300)}")
    if state.sample:
        found.append(_sample(subject))
    if state.changes:
        found.append(f"Resumed, but {_some(state.changes, '; ')}.")
    if inexact := [f'"{name}", because {loss}' for name, loss in state.inexact.items()]:
        found.append(f"Not stored as it was: {_some(inexact, '; ')}.")
    if again := _ran_again(subject):
        found.append(f"Not reused: {_some(again, '; ')}.")
    for model, (count, reason) in state.fallbacks.items():
        found.append(f"{model} stood in for {count:,} call{'s' * (count > 1)}, because {reason}")
    for tool, (count, reason) in islice(state.refusals.items(), _MOST_NOTICES // 2):
        calls = "A model's call" if count == 1 else f"{count:,} calls"
        found.append(f"{calls} of {tool} did not run. {shorten(reason, 300)}")
    if state.findings:
        parts = (
            f"{finding_note(f)}{f' ({n:,} times)' * (n > 1)}" for f, n in state.findings.items()
        )
        found.append(f"The sanitizer {', '.join(dict.fromkeys(parts))}.")
    for name, step in state.steps.items():
        if step.items and step.status is SUCCEEDED and (failed := step.items.counts[FAILED]):
            share = f"{failed:,} of {len(step.items.outcomes):,} items"
            first = step.items.first_error or ""
            found.append(f'{share} failed in "{name}". The first: {shorten(first, 300)}')
    return found[:_MOST_NOTICES]


def _ran_again(subject: Subject) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, step in subject.state.steps.items():
        if step.why_again:
            part = "part of " * bool(step.cached or step.resumed)
            by_reason.setdefault(step.why_again, []).append(f'{part}"{name}"')
    return [f"{_some(names, ', ')}, because {reason}" for reason, names in by_reason.items()]


def _sample(subject: Subject) -> str:
    state = subject.state
    notice = f"A sample: the first {state.sample:,} of each for_each."
    if state.status is not SUCCEEDED:
        return notice
    from agentic_nb.views.forecast import forecast

    whole = forecast(subject.definition, state)
    cost = "an unknown cost" if whole.cost is None else dollars(whole.cost)
    spend = f"{round(whole.calls):,} model calls, {cost} and " if whole.calls else ""
    notice += f" The whole run would take about {spend}{duration(whole.seconds)}"
    queued = forecast(subject.definition, state, is_queued=True).seconds
    if queued > whole.seconds * _WORTH_TELLING:
        notice += f" ({duration(queued)} if the provider queues calls)"
    notice += f", not counting {_some(whole.left_out, ', ')}." if whole.left_out else "."
    cap = subject.definition.budget
    amounts = zip(cap or (), (whole.cost, whole.tokens, whole.calls), strict=False)
    is_over = any(limit is not None and (amount or 0) > limit for limit, amount in amounts)
    return notice + " Its budget would not cover that." * is_over


def _some(parts: Sequence[str], separator: str) -> str:
    more = [f"and {len(parts) - _MOST_PARTS:,} more"] if len(parts) > _MOST_PARTS else []
    return separator.join([*parts[:_MOST_PARTS], *more])
