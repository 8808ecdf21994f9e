"""What one step or item was given, asked and printed. Its size is bounded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from agentic_nb.events.kinds import InputsRead, ModelAsked, Printed, ReplyGrew
from agentic_nb.events.values import Image

TraceEvent = InputsRead | ModelAsked | ReplyGrew | Printed

_KEPT_EXCHANGES = 20
_KEPT_IMAGES = _KEPT_CELLS = 10
_KEPT_CHARACTERS = 200_000


@dataclass(slots=True)
class Exchange:
    number: int
    system: str
    prompt: str
    attached: list[str]  # Only names: a table's images would fill the memory.
    reply: list[str] = field(default_factory=list)
    has_ended: bool = False
    error: str | None = None


@dataclass(slots=True)
class Trace:
    inputs: Mapping[str, Any] = field(default_factory=dict)
    item_value: Any = None
    exchanges: list[Exchange] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)
    printed_length: int = 0

    @property
    def printed_too_much(self) -> bool:
        return self.printed_length >= _KEPT_CHARACTERS

    def end_exchange(self, error: str | None) -> None:
        if self.exchanges:
            self.exchanges[-1].has_ended, self.exchanges[-1].error = True, error

    def apply(self, event: TraceEvent) -> None:
        match event:
            case InputsRead():
                self.inputs, self.item_value = event.inputs, _first_cells(event.item_value)
            case ModelAsked():
                number = self.exchanges[-1].number + 1 if self.exchanges else 1
                attached = [attachment.name for attachment in event.attachments]
                self.exchanges.append(Exchange(number, event.system, event.prompt, attached))
                del self.exchanges[:-_KEPT_EXCHANGES]
            case ReplyGrew() if not self.exchanges:
                pass  # The watcher came in the middle of a call.
            case ReplyGrew(whole=True):
                self.exchanges[-1].reply = [event.text]
                self.end_exchange(None)
            case ReplyGrew():
                self.exchanges[-1].reply.append(event.text)
            case Printed(output=Image() as image):
                self.images = [*self.images, image][-_KEPT_IMAGES:]
            case Printed(output=str(text)) if not self.printed_too_much:
                self.printed.append(text[: _KEPT_CHARACTERS - self.printed_length])
                self.printed_length += len(text)


def _first_cells(item: Any) -> Any:
    """A wide frame's rows are made one by one, and would not all fit in memory."""
    is_wide = type(item) is dict and len(item) > _KEPT_CELLS
    return dict(islice(item.items(), _KEPT_CELLS)) | {"…": "…"} if is_wide else item
