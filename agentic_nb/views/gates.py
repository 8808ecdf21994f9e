"""A gate's content as text to edit, and the edits as values again."""

import json
from collections.abc import Mapping
from typing import Any

from agentic_nb.errors import Invalid
from agentic_nb.events.values import Gate
from agentic_nb.spec.text import to_text
from agentic_nb.views.subject import Subject

_LONGEST_DRAFT = 200_000


def draft_of(subject: Subject, gate: Gate, name: str) -> str | None:
    """None unless the value would come back from its text unchanged: no frame, and no secret."""
    value = gate.content[name]
    try:
        if not gate.editable or json.loads(json.dumps(value, allow_nan=False)) != value:
            return None
    except (TypeError, ValueError):
        return None
    text = to_text(value, indent=2)
    return text if len(text) <= _LONGEST_DRAFT and subject.text(text) == text else None


def parse_edits(subject: Subject, gate: Gate, texts: Mapping[str, str]) -> dict[str, Any]:
    edits = {}
    for name, text in texts.items():
        draft = draft_of(subject, gate, name) if name in gate.content else None
        if draft is None:
            raise Invalid(f'"{name}" can\'t be edited here.')
        try:
            if text != draft:
                edits[name] = text if isinstance(gate.content[name], str) else json.loads(text)
        except (ValueError, RecursionError) as error:
            raise Invalid(f'"{name}" is not valid JSON: {error}.') from None
    return edits
