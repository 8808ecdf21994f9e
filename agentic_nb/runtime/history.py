"""The runs in the store."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from agentic_nb.effects.replay import MODEL, WholeParts
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event
from agentic_nb.events.state import RunState
from agentic_nb.events.status import INTERRUPTED
from agentic_nb.events.values import Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime.catalogue import stored_definition
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.settings.loading import Settings, load_settings
from agentic_nb.spec.text import fields_of
from agentic_nb.store.base import Query, Store, Summary
from agentic_nb.store.opening import open_store
from agentic_nb.store.values import Values, loss_of
from agentic_nb.views.subject import Subject

_SHORTEST_ID = 4


def get_run(name: str) -> Run:
    """A stored run, by its id, the start of that, or its workflow's name for the newest."""
    settings = load_settings()
    store = open_store(settings.values)
    return stored_run(store, find_run(store, name), settings)


def stored_run(store: Store, summary: Summary, settings: Settings) -> Run:
    redact = Redactor()
    redact.add_keys(settings.variables.keys_at_hand())
    values = Values(store, summary.id, redact, settings.values.store_value_mb)
    events = events_of(store, summary)
    subject = subject_of(events, values, redact, summary.status is INTERRUPTED)
    return Run(subject, store, values, lambda: events)


def subject_of(
    events: Sequence[Event], values: Values, redact: Redactor, has_died: bool = True
) -> Subject:
    """`has_died` is for events that stop before the run's end."""
    described, start = last_description(events), last_start(events)
    definition = stored_definition(snapshot_of(described, values, {}))
    state = folded([*events[:start], *_readable(events[start:], values)])
    state.inexact = dict(_losses(state))
    if has_died and state.is_active:
        state.interrupt(max(getattr(event, "at", 0) for event in events))
    inputs = {name: values.unpack(given.packed).value for name, given in described.inputs.items()}
    origins = {name: given.origin for name, given in described.inputs.items()}
    return Subject(definition, state, redact, inputs, origins, values.run)


def find_run(store: Store, name: str) -> Summary:
    found = store.runs(Query(workflow=name, limit=1))
    if not found and len(name) >= _SHORTEST_ID:
        found = store.runs(Query(id_prefix=name, limit=2))
    if len(found) > 1:
        raise WorkflowError(Problem(f'Several runs start with "{name}".', "Give more of the id."))
    if not found:
        remedy = "`runs` lists those under AGENTIC_HOME, which is in the working folder by default."
        remedy += " If a cell once resumed it elsewhere, take the resume out of that cell."
        raise WorkflowError(Problem(f'There is no run "{name}".', remedy))
    return found[0]


def events_of(store: Store, summary: Summary) -> list[Event]:
    if not (events := store.events(summary.id)):
        message = f"The run {summary.id} has not got as far as its first step."
        raise WorkflowError(Problem(message, "If it is interrupted, run the workflow anew."))
    return events


def last_start(events: Sequence[Event]) -> int:
    return max(n for n, event in enumerate(events) if isinstance(event, kinds.RunStarted))


def last_description(events: Sequence[Event]) -> kinds.RunDescribed:
    return next(event for event in reversed(events) if isinstance(event, kinds.RunDescribed))


def snapshot_of(
    described: kinds.RunDescribed, values: Values, names: Mapping[str, Any]
) -> Snapshot:
    text, loss = values.unpack(described.definition)
    try:
        return Snapshot.read(text, loss, names)
    except (ValueError, TypeError, LookupError):
        message = f"The definition of the run {values.run} was not stored: {loss}."
        raise WorkflowError(Problem(message, "To go on, run the workflow with --resume.")) from None


def folded(events: Sequence[Event]) -> RunState:
    assert isinstance(events[0], kinds.RunStarted)
    state = RunState(events[0].names)
    for event in events:
        state.apply(event)
    return state


def _losses(state: RunState) -> Iterator[tuple[str, str]]:
    for name, subject in (*state.steps.items(), ("outputs", state)):
        if loss := subject.outcome.packed and loss_of(subject.outcome.packed[0]):
            yield name, loss


def _readable(events: Sequence[Event], values: Values) -> Iterator[Event]:
    """As a watcher of the live run would have had them."""
    whole_parts, open_turns = WholeParts(), set()
    for event in events:
        if isinstance(event, kinds.Asked) and event.kind == "model":
            parts = whole_parts.of(event)
            open_turns.add(event.key)
            asked = parts[MODEL], parts["system prompt"], parts["prompt"]
            yield kinds.ModelAsked(event.step, event.item, *asked, ())
        elif isinstance(event, kinds.Answered) and event.key in open_turns:
            from agentic_nb.effects.reel import as_reply

            reply = as_reply(event.packed).transcript
            yield kinds.ReplyGrew(event.step, event.item, reply, whole=True)
        else:
            yield unpacked(event, values)


def unpacked(event: Event, values: Values) -> Event:
    if isinstance(event, kinds.StepEnded | kinds.ItemEnded | kinds.RunEnded):
        return replace(event, outcome=with_values(event.outcome, values))
    if isinstance(event, kinds.ItemsCounted) and event.labels:
        return replace(event, labels=with_values(event.labels, values))
    if isinstance(event, kinds.GateOpened | kinds.GateClosed):
        content = values.unpack(event.gate.packed).value
        shown = content if isinstance(content, dict) else {"content": content} if content else {}
        return replace(event, gate=replace(event.gate, content=shown))
    return event


def with_values(outcome: Outcome, values: Values) -> Outcome:
    if outcome.packed_salvage:
        return replace(outcome, salvage=fields_of(values.unpack(outcome.packed_salvage).value))
    if not outcome.packed:
        return outcome
    result, outputs = (values.unpack(packed).value for packed in outcome.packed)
    if not isinstance(outputs, Mapping):
        fields = fields_of(result) or {}
        outputs = {name: fields.get(name) for name in outputs or ()}
    return replace(outcome, result=result, outputs=outputs)
