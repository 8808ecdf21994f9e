"""The images and PDFs that go with a task."""

from collections.abc import Mapping
from typing import Any

from agentic_nb.events.values import Attachment
from agentic_nb.spec import frames
from agentic_nb.spec.attachments import attach, is_media
from agentic_nb.threads import start_in_thread


def separate_media(inputs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The inputs with a mention in place of each image or PDF, and those by name."""
    media: dict[str, Any] = {}

    def mentioned(value: Any, name: str) -> Any:
        if not is_media(value):
            return value
        media[name] = value
        return f"(attachment {len(media)})"

    return {
        name: [mentioned(entry, f"{name}[{n}]") for n, entry in enumerate(value)]
        if isinstance(value, list | tuple) and any(map(is_media, value))
        else mentioned(value, name)
        for name, value in inputs.items()
    }, media


async def enclose(media: Mapping[str, Any], listed: Any) -> tuple[Attachment, ...]:
    """`listed` is what `attachments:` gave. A null there stands for no attachment."""
    named = [*media.items(), *((f"attachment {n}", v) for n, v in enumerate(_flat(listed), 1))]
    job = start_in_thread(lambda: tuple(attach(value, name) for name, value in named))
    return await job.result()


def _flat(value: Any) -> list[Any]:
    if frames.is_vector(value):
        value = frames.as_list(value)
    if isinstance(value, list | tuple):
        return [leaf for entry in value for leaf in _flat(entry)]
    return [] if value is None else [value]
