"""The values that events carry."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from agentic_nb.errors import Severity
from agentic_nb.events.status import Status

PLACEHOLDER = "placeholder"  # As the name of a model.


@dataclass(frozen=True, slots=True)
class Usage:
    calls: int = 0  # Requests that were sent, failed ones too.
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # Among the input tokens.
    known_cost: float = 0.0
    unpriced_calls: int = 0  # Their price, or what they used, is unknown.

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cost(self) -> float | None:
        """In US dollars. None unless every call's is known."""
        return None if self.unpriced_calls else self.known_cost

    @property
    def counts(self) -> list[float]:
        return [getattr(self, name) for name in self.__slots__]

    def as_data(self) -> dict[str, Any]:
        return asdict(self) | {"tokens": self.tokens, "cost": self.cost}

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.known_cost + other.known_cost,
            self.unpriced_calls + other.unpriced_calls,
        )


@dataclass(frozen=True, slots=True)
class Decision:
    approved: bool
    by: str
    comment: str = ""
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    edited: tuple[str, ...] = ()
    for_the_rest: bool = False  # Of the step's calls to that tool.
    content_hash: str = ""  # SHA-256 of the content as decided on, with any edits, as JSON.

    def __str__(self) -> str:
        verdict = f"{'approved' if self.approved else 'rejected'} by {self.by}"
        verdict += f", with edits to {', '.join(self.edited)}" if self.edited else ""
        verdict += ", for the rest of the step" if self.approved and self.for_the_rest else ""
        return f"{verdict}: {self.comment}" if self.comment else verdict


class Correction(NamedTuple):
    table: str
    row: int
    column: Any
    value: Any


@dataclass(frozen=True, slots=True)
class Gate:
    """One asking of a question. `id` is new each time, so a stale answer matches nothing."""

    id: str
    path: str
    question: str
    content: Mapping[str, Any] = field(default_factory=dict)
    editable: bool = False
    deadline: float | None = None  # When it rejects itself, as `time.time()`.
    replaces: str | None = None  # The gate whose content changed before it was approved.
    is_named: bool = True  # An `approval:` step, the only kind that --approve can answer.
    tool: str = ""  # The tool that may be allowed for the rest of the step.
    choices: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)  # By a table's column.
    earlier: tuple[Correction, ...] = ()  # They are part of an approval, unless they are undone.
    already_edited: tuple[str, ...] = ()  # The names whose content has a record's edits in it.
    content_hash: str = ""
    key: str = ""  # The same whenever this question is asked about this content.
    packed: Any = None  # The content, as the store keeps it.


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that the sanitizer found. It never holds the text itself."""

    category: str
    name: str
    action: str


@dataclass(frozen=True, slots=True)
class Image:
    mime_type: str
    base64: str


@dataclass(frozen=True, slots=True)
class Attachment:
    """An image or a PDF for a model."""

    mime_type: str
    base64: str = field(repr=False)
    name: str
    pages: int

    @property
    def is_pdf(self) -> bool:
        return self.mime_type == "application/pdf"

    @property
    def url(self) -> str:
        return f"data:{self.mime_type};base64,{self.base64}"


@dataclass(frozen=True, slots=True)
class Subtask:
    name: str
    task: str
    agents: tuple[str, ...]  # Each is tried if those before it have failed.
    needs: tuple[str, ...] = ()
    timeout: float | None = None


@dataclass(frozen=True, slots=True)
class Handoff:
    """Work that no agent could do, for whoever takes it over."""

    path: str
    kind: Literal["error", "timeout", "unavailable", "verification"]
    task: str
    errors: Mapping[str, str]  # By agent, in the order that they were tried.
    partial_results: Any
    next_action: str

    @property
    def agents_tried(self) -> list[str]:
        return list(self.errors)

    def __str__(self) -> str:
        errors = " ".join(f"{agent}: {error}" for agent, error in self.errors.items())
        return f'"{self.path}" needs a person ({self.kind}). {self.next_action} {errors}'


@dataclass(slots=True)
class Outcome:
    """How a step, an item or a whole graph ended. `outputs` is None when it gave no value."""

    status: Status
    result: Any = None
    outputs: Mapping[str, Any] | None = None
    error: str | None = None
    traceback: str | None = None
    reason: str | None = None
    decision: Decision | list[Decision | None] | None = None
    exhausted: bool = False
    model: str | list[str | None] | None = None  # The one that gave the result.
    severity: Severity = Severity.PASSING
    ends_sample: bool = False  # A sample stopped here, or somewhere inside.
    make_table: Callable[[], Any] | None = None  # Of a `for_each`: its items with their outputs.
    key: str | None = None  # Of the code and the inputs that gave the result.
    packed: Any = None  # The result and the outputs, as the store keeps them.
    salvage: Mapping[str, Any] | None = None  # The outputs that it could still give, in failing.
    packed_salvage: Any = None
    inner: Any = None  # A graph's outcomes by step. For a `for_each`, a list of those.

    @property
    def best_effort(self) -> Mapping[str, Any] | None:
        return self.outputs if self.salvage is None else self.salvage

    @property
    def table(self) -> Any:
        return self.make_table and self.make_table()


@dataclass(frozen=True, slots=True)
class StoredInput:
    origin: str
    packed: Any = None
    digest: str | None = None
    file: str | None = None  # Of a table, which is then read again.
