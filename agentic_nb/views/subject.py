"""What a view is of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from agentic_nb.events.state import RunState
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.text import shorten, to_data, to_text

_PREVIEW_ENTRIES = 10


@dataclass(frozen=True, slots=True)
class Subject:
    definition: Definition
    state: RunState
    redact: Callable[[str], str] = str
    inputs: Mapping[str, Any] = field(default_factory=dict)
    input_origins: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def before_running(cls, definition: Definition) -> "Subject":
        return cls(definition, RunState(definition.steps))

    def text(self, value: Any) -> str:
        """All of a value, without secrets, in characters that UTF-8 can carry."""
        return self.redact(to_text(value, indent=2)).encode(errors="replace").decode()

    def data(self, value: Any) -> Any:
        """All of a value as JSON data, without secrets."""
        return self._redacted(to_data(value))

    def _redacted(self, data: Any) -> Any:
        if isinstance(data, dict):
            return {self.redact(key): self._redacted(entry) for key, entry in data.items()}
        if isinstance(data, list):
            return [self._redacted(entry) for entry in data]
        if data is None or isinstance(data, bool):
            return data
        redacted = self.redact(str(data))
        return data if redacted == str(data) else redacted

    def preview(self, value: Any, length: int) -> str:
        # Cut after redacting, or the first half of a secret could show.
        return shorten(self.text(to_data(value, _PREVIEW_ENTRIES)), length)
