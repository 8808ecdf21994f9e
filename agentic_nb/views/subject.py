"""What a view is of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from agentic_nb.events.state import RunState
from agentic_nb.events.step_state import StepState
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.text import shorten, to_data, to_text

_PREVIEW_ENTRIES = 10


class Redact(Protocol):
    has_secrets: bool

    def __call__(self, text: str) -> str: ...

    def unfinished(self, text: str) -> str: ...

    def in_data(self, data: Any) -> Any: ...


class _NoSecrets:
    has_secrets = False

    def __call__(self, text: str) -> str:
        return text

    unfinished = __call__

    def in_data(self, data: Any) -> Any:
        return data


@dataclass(frozen=True, slots=True)
class Subject:
    definition: Definition
    state: RunState
    redact: Redact = field(default_factory=_NoSecrets)
    inputs: Mapping[str, Any] = field(default_factory=dict)
    input_origins: Mapping[str, str] = field(default_factory=dict)
    run_id: str = ""

    def step(self, path: str) -> StepState:
        """A step of a child workflow has no state until that child starts."""
        return self.state.by_path.get(path) or StepState(path)

    def text(self, value: Any) -> str:
        """All of a value, without secrets, in characters that UTF-8 can carry."""
        return self.redact(to_text(value, indent=2)).encode(errors="replace").decode()

    def data(self, value: Any) -> Any:
        """All of a value as JSON data, without secrets."""
        return self.redact.in_data(to_data(value))

    def preview(self, value: Any, length: int) -> str:
        # Cut after redacting, or the first half of a secret could show.
        return shorten(self.text(to_data(value, _PREVIEW_ENTRIES)), length)


class Drawable:
    """The pictures of a workflow or a run. Their code is imported when first asked for."""

    subject: Subject

    def to_svg(self) -> str:
        from agentic_nb.views.svg import graph_svg

        return graph_svg(self.subject)

    def to_mermaid(self) -> str:
        from agentic_nb.views.mermaid import mermaid

        return mermaid(self.subject)

    def _repr_html_(self) -> str:
        from agentic_nb.views.html import still_html

        return still_html(self.subject)
