"""Makes a run's record: its events without what only its own store needs, and without secrets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from agentic_nb.events import kinds
from agentic_nb.events.kinds import Event
from agentic_nb.events.values import Decision, Gate, Handoff, Outcome, StoredInput
from agentic_nb.runtime import history
from agentic_nb.runtime.run import Run
from agentic_nb.runtime.snapshot import Snapshot
from agentic_nb.spec.text import map_text
from agentic_nb.store.digests import hex_digest
from agentic_nb.store.encoding import encode_one
from agentic_nb.store.packing import HOLDS_A_SECRET
from agentic_nb.store.record import MOST_MB, Body, Record
from agentic_nb.store.values import is_large, withheld

_PASSING_BYTES = 2 * 2**20  # Of a value between steps. Answers and outputs are kept whole.
_LEFT_OUT = "left out"

# Their keys are digests of inputs, by which a short secret could be guessed.
_ONLY_FOR_RESUMING = (kinds.FunctionSeen, kinds.ToolBegun, kinds.Kept, kinds.SpendHeld)
_ONLY_DATA = (kinds.Asked, kinds.Answered)
_OF_WHAT_IS_REDONE = (*_ONLY_DATA, kinds.ItemEnded, kinds.Reused)


class _TooLarge(Exception):
    pass


def record_of(run: Run, with_data: bool = True) -> Record:
    """Without data, if that would be too much for any program of ours to read."""
    snapshot = history.snapshot_of(history.last_description(run.history()), run.values, {})
    try:
        body = _Writer(run, snapshot, with_data).body()
    except _TooLarge:
        return record_of(run, with_data=False)
    state = run.state
    answered = (step.log.answers for step in state.by_path.values() if step.log)
    return Record(
        id=run.id,
        name=run.subject.text(run.name),
        status=run.status,
        definition_hash=snapshot.hash,
        started=state.started or 0,
        seconds=state.seconds or 0,
        packages=dict(state.packages),
        models=sorted({model for models in answered for model in models}),
        usage=run.usage.as_data(),
        has_data=with_data,
        checksum=body.checksum(),
        body=body,
    )


class _Writer:
    def __init__(self, run: Run, snapshot: Snapshot, with_data: bool) -> None:
        self._run = run
        self._snapshot = snapshot
        self._with_data = self._has_values = with_data
        self._redact = run.subject.redact
        self._large: dict[str, str] = {}
        self._size = 0

    def body(self) -> Body:
        lines = [self._counted(encode_one(self._shared(event))) for event in self._chosen()]
        return Body.model_construct(events=lines, values=list(self._large.values()))

    def _chosen(self) -> Iterator[Event]:
        """Of the sittings before a resume, only what they spent and decided still counts."""
        events = self._run.history()
        start = history.last_start(events)
        for position, event in enumerate(events):
            is_past = position < start
            self._has_values = self._with_data and not is_past
            if isinstance(event, _ONLY_FOR_RESUMING) or (
                isinstance(event, _OF_WHAT_IS_REDONE if is_past else _ONLY_DATA)
                and not self._has_values
            ):
                continue
            yield event

    def _shared(self, event: Event) -> Event:
        match event:
            case kinds.Asked(parts=parts):
                return replace(event, parts={n: self._redact(text) for n, text in parts.items()})
            case kinds.Answered():
                return replace(event, packed=self._value(event.packed, is_passing=False))
            case kinds.StepEnded() | kinds.ItemEnded():
                return replace(event, outcome=self._outcome(event.outcome))
            case kinds.RunEnded():
                return replace(event, outcome=self._outcome(event.outcome, False), packages=None)
            case kinds.ItemsCounted(labels=Outcome() as labels):
                return replace(event, labels=self._outcome(labels))
            case kinds.GateOpened():
                return replace(event, gate=self._gate(event.gate))
            case kinds.GateClosed():
                return replace(
                    event, gate=self._gate(event.gate), decision=self._decision(event.decision)
                )
            case kinds.ModelCalled() if event.error or event.fallback_reason:
                error, reason = self._text(event.error), self._text(event.fallback_reason)
                return replace(event, error=error, fallback_reason=reason)
            case kinds.RetryStarted():
                return replace(event, after_error=self._text(event.after_error))
            case kinds.RanAgain():
                return replace(event, reason=self._text(event.reason))
            case kinds.ToolCalled():
                return self._tool_call(event)
            case kinds.Routed():
                subtasks = (replace(each, task=self._text(each.task)) for each in event.subtasks)
                return replace(event, subtasks=tuple(subtasks))
            case kinds.Checked():
                return replace(event, criticism=self._text(event.criticism))
            case kinds.Escalated():
                return replace(event, handoff=self._handoff(event.handoff))
            case kinds.SinkFailed():
                return replace(event, error=self._text(event.error))
            case kinds.RunDescribed():
                return self._description(event)
        return event

    def _description(self, event: kinds.RunDescribed) -> Event:
        inputs = {name: self._input(name, given) for name, given in event.inputs.items()}
        definition = self._redact(self._snapshot.portable().text)
        replay = event.replay and PurePath(event.replay).name
        return replace(event, definition=definition, inputs=inputs, replay=replay, notebook=None)

    def _input(self, name: str, given: StoredInput) -> StoredInput:
        if not self._with_data:
            return StoredInput(given.origin, withheld("the record has no data", _LEFT_OUT))
        declared = self._run.subject.definition.inputs.get(name)
        if given.digest and declared and (declared.type == "table" or is_large(given.packed)):
            shown = f"{declared.type} with the digest {given.digest}"
            return StoredInput(given.origin, withheld("only its hash is kept", shown), given.digest)
        packed = self._value(given.packed)
        return StoredInput(given.origin, packed, given.digest if packed is given.packed else None)

    def _outcome(self, outcome: Outcome, is_passing: bool = True) -> Outcome:
        packed = outcome.packed if self._has_values else None
        decision, salvage = outcome.decision, outcome.packed_salvage
        return Outcome(
            outcome.status,
            error=self._text(outcome.error),
            traceback=self._text(outcome.traceback) if self._with_data else None,
            reason=outcome.reason,
            decision=(
                list(map(self._decision, decision))
                if isinstance(decision, list)
                else self._decision(decision)
            ),
            exhausted=outcome.exhausted,
            model=outcome.model,
            severity=outcome.severity,
            ends_sample=outcome.ends_sample,
            packed=packed and [self._value(part, is_passing) for part in packed],
            packed_salvage=self._value(salvage) if salvage and self._has_values else None,
        )

    def _gate(self, gate: Gate) -> Gate:
        question = self._text(gate.question)
        if not self._with_data:
            return Gate(gate.id, gate.path, question, is_named=gate.is_named)
        packed = self._value(gate.packed) if self._has_values else None
        return replace(gate, question=question, packed=packed, key="", earlier=())

    def _decision(self, decision: Decision | None) -> Decision | None:
        if decision is None or self._with_data:
            return decision
        return replace(decision, comment="", content_hash="")

    def _tool_call(self, call: kinds.ToolCalled) -> Event:
        shown = [dict(call.arguments), call.result] if self._with_data else [{}, None]
        arguments, result = map_text(shown, self._redact)
        error, decision = self._text(call.error), self._decision(call.decision)
        return replace(
            call, arguments=arguments, result=result, error=error, decision=decision, key=None
        )

    def _handoff(self, handoff: Handoff) -> Handoff:
        results = map_text(handoff.partial_results, self._redact) if self._with_data else None
        errors = {agent: self._text(error) for agent, error in handoff.errors.items()}
        return replace(
            handoff, task=self._text(handoff.task), errors=errors, partial_results=results
        )

    def _text(self, text: Any) -> Any:
        return text and (self._redact(text) if self._with_data else _LEFT_OUT)

    def _value(self, packed: Any, is_passing: bool = True) -> Any:
        """A text may have become known as a secret only after it was stored."""
        if not (self._redact.has_secrets or is_large(packed)):
            return packed
        text = self._run.values.text_of(packed).decode()
        if self._redact(text) != text:
            view = self._run.values.preview(self._run.values.unpack(packed).value)
            return withheld(HOLDS_A_SECRET, view)
        if not is_large(packed):
            return packed
        name = hex_digest(text.encode())
        if is_passing and len(text) > _PASSING_BYTES:
            return withheld("it is over 2 MB", f"Not recorded. Its digest is {name}.")
        if name not in self._large:
            self._large[name] = self._counted(text)
        return packed

    def _counted(self, text: str) -> str:
        self._size += len(text)
        if self._with_data and self._size > MOST_MB * 2**20:
            raise _TooLarge
        return text
