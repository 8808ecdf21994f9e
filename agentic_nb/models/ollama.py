"""Ollama cuts a long prompt, and drops an image that its model can't see, without a word."""

import contextlib
from collections.abc import Awaitable, Callable
from typing import Any

from agentic_nb.models.faults import Fault, cannot_see, overlong
from agentic_nb.models.messages import Reply, Request

FINGERPRINT = "fp_ollama"

_SMALLEST_CONTEXT = 512


async def silent_loss(
    fetch: Callable[..., Awaitable[Any]], model: str, request: Request, reply: Reply
) -> Fault | None:
    """`fetch(path, body)` reaches Ollama's own API, which a gateway may not pass on."""
    with contextlib.suppress(Fault, LookupError, TypeError):
        if request.attachments:
            shown = await fetch("../api/show", {"model": model})
            if "vision" not in shown["capabilities"]:
                return cannot_see("the model takes no images")
        if (needed := _tokens_needed(request, reply)) >= _SMALLEST_CONTEXT:
            loaded = {m["name"]: m["context_length"] for m in (await fetch("../api/ps"))["models"]}
            context = loaded.get(model) or loaded[f"{model}:latest"]
            if needed >= context - 1:
                fault = overlong(f"Ollama cut it to {context:,} tokens")
                fault.remedy = "Shorten it, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH."
                return fault
    return None


def _tokens_needed(request: Request, reply: Reply) -> int:
    """In a conversation Ollama drops whole turns, so its own count falls short of the limit."""
    read = reply.tokens.input if reply.tokens else 0
    match request.turns:
        case [*_, Reply(tokens=before) as earlier, last] if before and earlier.model == reply.model:
            return max(read, before.input + before.output + len(last.text) // 4)
    return read
