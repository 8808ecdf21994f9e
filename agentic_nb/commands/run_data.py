"""A run as JSON data, without secrets."""

from typing import Any

from agentic_nb.runtime.run import Run
from agentic_nb.views.captions import step_note
from agentic_nb.views.notices import notices


def run_data(run: Run, with_results: bool = True) -> dict[str, Any]:
    hidden = run.subject.data
    return {
        "id": run.id,
        "name": run.name,
        "status": run.status,
        "error": run.error,
        "placeholder": run.placeholder,
        "notices": hidden(notices(run.subject)),
        "sample": run.sample,
        "forecast": run.forecast,
        "changes": run.changes,
        "replayed": run.replayed,
        "seconds": run.state.seconds,
        "waiting": {
            path: {
                "question": gate.question,
                "content": hidden(gate.content),
                "hash": gate.content_hash,
            }
            for path, gate in run.waiting.items()
        },
        "handoffs": hidden(run.handoffs),
        "outputs": hidden(run.outputs),
        "steps": {
            name: {
                "status": step.status,
                "result": hidden(step.result) if with_results else None,
                "outputs": hidden(step.outputs) if with_results else None,
                "note": hidden(step_note(step)),
                "error": step.error,
                "reason": step.reason,
                "decision": hidden(step.decision),
                "seconds": step.seconds,
                "model": hidden(step.model),
                "usage": step.usage.as_data(),
                "tool_calls": [
                    {"tool": call.tool, "arguments": hidden(call.arguments), "error": call.error}
                    for call in (step.tool_calls if with_results else ())
                ],
                "flags": hidden(step.flags),
                "cached": step.cached,
                "resumed": step.resumed,
                "replayed": step.replayed,
                "why_again": step.why_again,
            }
            for name, step in run.steps.items()
        },
        "usage": run.usage.as_data(),
        "saved": run.saved.as_data(),
    }
