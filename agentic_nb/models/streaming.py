"""Reads a reply as server-sent events."""

import json
from collections.abc import Callable
from typing import Any

from agentic_nb.models.adapter import Adapter, Json
from agentic_nb.models.faults import Fault, Kind


async def post_streamed(
    post: Callable[..., Any], adapter: Adapter, on_text: Callable[[str], None]
) -> Json:
    """Gives the data that the same request would have had without streaming."""
    import httpx2  # Loaded with the SDK by now.

    response = await post(cast_to=httpx2.Response, stream=True)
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
                    return {"error": event.get("error") or event}
                events.append(event)
                if text := adapter.text_in(event):
                    on_text(text)
    except Exception:
        if adapter.join(events) is None:  # Otherwise the reply had arrived whole.
            raise
    finally:
        await response.aclose()
    if (data := adapter.join(events)) is None:
        raise Fault(Kind.DOWN, "broke off its reply", billed=True)
    return data


def _event_in(line: bytes) -> Json | None:
    field, _, data = line.partition(b":")
    if field != b"data" or data.strip() in (b"", b"[DONE]"):
        return None
    event: Json = json.loads(data)
    return event
