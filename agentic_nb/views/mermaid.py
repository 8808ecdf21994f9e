"""A graph as a Mermaid flowchart."""

import re

from agentic_nb.views import captions
from agentic_nb.views.subject import Subject
from agentic_nb.views.svg import COLOURS


def mermaid(subject: Subject) -> str:
    steps, has_run = subject.definition.steps, subject.state.started is not None
    lines, statuses = ["flowchart LR"], {}
    for name, step in steps.items():
        state = subject.state.steps[name]
        label = [name, captions.kind_caption(step, state)]
        label += [f"{captions.SYMBOLS[state.status]} {state.status}"] if has_run else []
        text = "<br>".join(_escaped(subject.text(line)) for line in label)
        shape = f'{{{{"{text}"}}}}' if step.guards_dependents else f'("{text}")'
        lines.append(f"s{step.position}{shape}{f':::{state.status}' if has_run else ''}")
        statuses[state.status] = COLOURS[state.status]
    for step in steps.values():
        lines += [f"s{steps[need].position} --> s{step.position}" for need in step.needs]
    if has_run:
        lines += [f"classDef {status} stroke:{colour}" for status, colour in statuses.items()]
    return "\n    ".join(lines) + "\n"


def _escaped(text: str) -> str:
    """Mermaid reads HTML, Markdown and formulas in a label, so punctuation goes as entity codes."""
    plain = re.sub(r"[\x00-\x1f\x7f]", " ", text)
    # Formulas ($$) and icons (fa:fa-) are found after decoding, so a word joiner parts them.
    plain = re.sub(r"\$(?=\$)|:(?=fa-)", "\\g<0>\u2060", plain)
    return re.sub(r"[!-/:-@\[-^`{-~]|\b_|_\b", lambda match: f"#{ord(match[0])};", plain)
