"""What a notebook saves of a finished run: its picture, its record, and what that holds."""

from collections import Counter
from collections.abc import Callable
from html import escape
from pathlib import Path
from typing import Any

from agentic_nb.effects.tape import REDACTED
from agentic_nb.errors import WorkflowError
from agentic_nb.events.kinds import Answered, Asked
from agentic_nb.runtime import history
from agentic_nb.runtime.recorded import RecordedRun
from agentic_nb.runtime.recording import record_of
from agentic_nb.runtime.run import Run
from agentic_nb.settings.loading import load_settings
from agentic_nb.store.record import MOST_MB, Found, Record
from agentic_nb.store.values import loss_of
from agentic_nb.version import RECORD_TYPE
from agentic_nb.views.html import still_html
from agentic_nb.views.terminal import run_line

_NOUNS = {
    "model": ("prompt with its reply", "prompts with their replies"),
    "tool": ("tool call with its result", "tool calls with their results"),
    "gate": ("decision", "decisions"),
}
_PICTURE = "the definition, statuses, timings, usage and who decided, but no data"


def saved_output(run: Run, folder: Path, wrap: Callable[[str], str] = str) -> dict[str, Any]:
    """`folder` is the notebook's. `wrap` gets the picture's HTML."""
    settings, subject, bundle = load_settings().values, run.subject, {}
    with_data = settings.record == "full"
    try:
        record = record_of(run, with_data and run.state.has_data)
        if not with_data:
            subject = RecordedRun(Found(record, folder, run.name)).subject
    except WorkflowError as error:
        note = f"This output has no record. {error.problems[0].message}"
        if not with_data:
            return {"text/plain": f"{run.name}: {run.status}. {note}"}
    else:
        holds = _contents(run) if record.has_data else _PICTURE
        if with_data and run.state.has_data and not record.has_data:
            holds += f", which would take over {MOST_MB} MB"
        record, place = _placed(record, folder, settings.record_inline_mb)
        note = f"{place} It holds {holds}."
        bundle[RECORD_TYPE] = record.model_dump(mode="json", exclude_none=True)
    small_print = f'<p class="tex2jax_ignore mathjax_ignore"><small>{escape(note)}</small></p>'
    html, text = wrap(still_html(subject)) + small_print, f"{run_line(subject)}\n{note}"
    return bundle | {"text/html": html, "text/plain": text}


def _placed(record: Record, folder: Path, inline_mb: float) -> tuple[Record, str]:
    assert record.body
    size = record.body.size
    amount = f"{size / 2**20:,.1f} MB" if size >= 2**20 else f"{max(size / 2**10, 1):,.0f} KB"
    inline = f"This output carries the run's record ({amount})"
    if size <= inline_mb * 2**20:
        return record, f"{inline}."
    try:
        record = record.moved_to(folder)
    except OSError as error:
        return record, f"{inline}, since no file could be written for it: {error.strerror}."
    return (
        record,
        f"The run's record ({amount}) is in {record.file}: keep that beside the notebook.",
    )


def _contents(run: Run) -> str:
    events = run.history()
    events = events[history.last_start(events) :]
    answered = {(e.step, e.item, e.key) for e in events if type(e) is Answered}
    requests = [e for e in events if type(e) is Asked]
    unanswered = Counter(e.kind for e in requests if (e.step, e.item, e.key) not in answered)
    asked = (
        f"{count:,} {_NOUNS[kind][count > 1]}"
        + f" ({unanswered[kind]:,} with no usable answer)" * (kind in unanswered)
        for kind, count in Counter(e.kind for e in requests).items()
    )
    parts = ["the definition", "inputs (tables as hashes)", "results", *asked, "timings", "usage"]
    text = f"{', '.join(parts)} and package versions. Keys and secret inputs are redacted"
    losses = ((e.step, loss_of(e.packed)) for e in events if type(e) is Answered)
    for step, loss in losses:
        if loss and loss != REDACTED:
            return f'{text}. A replay will lack an answer in "{step}", since {loss}'
    return text
