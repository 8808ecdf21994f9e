"""Reads a reply as server-sent events."""

import json
from collections.abc import Callable
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.models.adapter import Json
from agentic_nb.models.providers import Model


async def post_streamed(
    sdk: Any, client: Any, model: Model, body: Json, on_text: Callable[[str], None]
) -> Json:
    """Gives the data that the same request would have had without streaming."""
    import httpx2  # Loaded with the SDK by now.

    adapter = model.adapter
    response = await client.post(
        adapter.path, body={**body, **adapter.streaming}, cast_to=httpx2.Response, stream=True
    )
    events = []
    try:
        if "text/event-stream" not in response.headers.get("content-type", ""):
            whole: Json = json.loads(await response.aread())  # Some servers never stream.
            return whole
        unfinished = b""
        # Lines are split as bytes: as text, U+2028 inside a reply would end one.
        async for chunk in response.aiter_bytes():
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for event in filter(None, map(_event_in, lines)):
                if event.get("error") or event.get("type") == "error":
                    raise StepFailure(f"{model.name} failed midway: {event.get('error') or event}")
                events.append(event)
                if text := adapter.text_in(event):
                    on_text(text)
    except (httpx2.HTTPError, sdk.APIConnectionError):
        pass  # Whether the reply arrived whole is decided below.
    finally:
        await response.aclose()
    if (data := adapter.join(events)) is None:
        raise StepFailure(f"The reply of {model.name} broke off. Give the step a `retry`.")
    return data


def _event_in(line: bytes) -> Json | None:
    field, _, data = line.partition(b":")
    if field != b"data" or data.strip() in (b"", b"[DONE]"):
        return None
    event: Json = json.loads(data)
    return event
