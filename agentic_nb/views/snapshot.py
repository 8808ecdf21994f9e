"""A run's state as the canvas receives it."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.events.values import Gate
from agentic_nb.spec.text import to_text
from agentic_nb.views import captions
from agentic_nb.views.subject import Subject
from agentic_nb.views.wire import GateField, GateView, StepView, Update

_LONGEST_FIELD = 200_000


def update(subject: Subject, names: Iterable[str], gates: list[GateView]) -> Update:
    state = subject.state
    return Update(
        name=subject.definition.name,
        status=state.status,
        summary=captions.run_summary(state),
        notice=captions.PLACEHOLDER_NOTICE if state.placeholder else "",
        steps=[step_view(subject, name) for name in names],
        gates=gates,
    )


def step_view(subject: Subject, name: str) -> StepView:
    state = subject.state.steps[name]
    return StepView(
        name=name,
        status=state.status,
        kind=subject.text(captions.kind_caption(subject.definition.steps[name], state)),
        note=subject.text(captions.step_note(state)),
        time=captions.duration(state.seconds) if state.ended else "",
        progress=captions.progress(state),
    )


def gate_view(subject: Subject, gate: Gate) -> GateView:
    fields = [_field(subject, gate, name) for name in gate.content]
    return GateView(id=gate.id, path=gate.path, question=subject.text(gate.question), fields=fields)


def _field(subject: Subject, gate: Gate, name: str) -> GateField:
    value = gate.content[name]
    text = subject.text(value)
    if len(text) > _LONGEST_FIELD:
        hidden = len(text) - _LONGEST_FIELD
        text = f"{text[:_LONGEST_FIELD]}\n… and {hidden:,} more characters, which are not shown."
    # Only what is shown whole, and would come back as the same type, can be edited.
    editable = gate.editable and _is_json(value) and text == to_text(value, indent=2)
    return GateField(name=name, text=text, editable=editable)


def _is_json(value: Any) -> bool:
    try:
        return bool(json.loads(json.dumps(value)) == value)
    except (TypeError, ValueError):
        return False


def parse_edits(gate: Gate, texts: Mapping[str, str]) -> dict[str, Any]:
    """The values that a person typed over a gate's fields."""
    edits = {}
    for name, text in texts.items():
        try:
            edits[name] = text if isinstance(gate.content.get(name), str) else json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f'"{name}" is not valid JSON: {error}.') from None
    return edits
