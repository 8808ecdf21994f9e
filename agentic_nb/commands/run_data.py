"""A run as JSON data, without secrets."""

import dataclasses
from typing import Any

from agentic_nb.events.values import Usage
from agentic_nb.runtime.run import Run
from agentic_nb.views.notices import notices


def run_data(run: Run) -> dict[str, Any]:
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
        "waiting": {
            path: {
                "question": gate.question,
                "content": hidden(gate.content),
                "hash": gate.content_hash,
            }
            for path, gate in run.waiting.items()
        },
        "outputs": hidden(run.outputs),
        "steps": {
            name: {
                "status": step.status,
                "result": hidden(step.result),
                "outputs": hidden(step.outputs),
                "error": step.error,
                "reason": step.reason,
                "decision": hidden(step.decision),
                "seconds": step.seconds,
                "model": hidden(step.model),
                "usage": _usage_data(step.usage),
                "tool_calls": [
                    {"tool": call.tool, "arguments": hidden(call.arguments), "error": call.error}
                    for call in step.tool_calls
                ],
                "flags": hidden(step.flags),
                "cached": step.cached,
                "resumed": step.resumed,
                "why_again": step.why_again,
            }
            for name, step in run.steps.items()
        },
        "usage": _usage_data(run.usage),
        "saved": _usage_data(run.saved),
    }


def _usage_data(usage: Usage) -> dict[str, Any]:
    return dataclasses.asdict(usage) | {"tokens": usage.tokens, "cost": usage.cost}
