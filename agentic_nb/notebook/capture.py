"""Credits prints and plots to the step that made them. They still reach the cell as usual."""

import base64
import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from agentic_nb import host
from agentic_nb.engine.call import current_call
from agentic_nb.events.kinds import Printed
from agentic_nb.events.values import Image
from agentic_nb.overlay import StandIn, shared

_IMAGE_TYPES = ("image/png", "image/jpeg", "image/svg+xml")


@shared
def capture_output() -> Iterator[None]:
    publisher = host.shell().display_pub
    publish = publisher.publish

    def publish_and_credit(data: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        if not options.get("update") and current_call.get():
            _credit(_image_in(data) or f"{data.get('text/plain', '')}\n")
        return publish(data, *args, **options)

    publisher.publish = publish_and_credit
    try:
        with _Tee.installed():
            yield
    finally:
        publisher.publish = publish


class _Tee(StandIn):
    def write(self, text: str) -> int:
        written = self.stream.write(text)
        _credit(text)
        return written


def _credit(output: str | Image) -> None:
    if call := current_call.get():
        event = Printed(call.path, call.index, output)
        with contextlib.suppress(RuntimeError):  # The kernel is shutting down.
            host.kernel().io_loop.asyncio_loop.call_soon_threadsafe(call.execution.emit, event)


def _image_in(data: Mapping[str, Any]) -> Image | None:
    for mime_type in _IMAGE_TYPES:
        if content := data.get(mime_type):
            raw = content.encode() if mime_type.endswith("xml") else content
            return Image(mime_type, raw if isinstance(raw, str) else base64.b64encode(raw).decode())
    return None
