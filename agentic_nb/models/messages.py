"""A request and a reply, in no provider's terms."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from agentic_nb.events.values import Attachment, Usage

DEFAULT_MAX_TOKENS = 8192  # Where one is needed: by Anthropic, or to know a call's worst case.
LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Tokens(NamedTuple):
    """`input` includes the three cached kinds, and `output` includes reasoning."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    long_cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Prompt:
    text: str
    attachments: tuple[Attachment, ...] = ()


class ToolSpec(NamedTuple):
    name: str
    description: str
    schema: Mapping[str, Any]


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, if the model got it right.


class ToolResult(NamedTuple):
    id: str
    text: str
    is_error: bool


@dataclass(frozen=True, slots=True)
class ToolResults:
    results: tuple[ToolResult, ...]

    @property
    def text(self) -> str:
        return "\n\n".join(result.text for result in self.results)


@dataclass(slots=True)
class Reply:
    text: str
    tokens: Tokens | None  # None if the server did not say.
    stop: Literal["complete", "truncated", "refused", "invalid"] = "complete"
    native: tuple[Mapping[str, Any], ...] = ()  # The reply, as its provider wants it back.
    tool_calls: tuple[ToolCall, ...] = ()
    model: str = ""
    address: str = ""
    usage: Usage = field(default_factory=Usage)
    seconds: float = 0

    @property
    def transcript(self) -> str:
        calls = (f"→ {call.name}({call.arguments})" for call in self.tool_calls)
        return "\n".join(filter(None, (self.text, *calls))) if self.tool_calls else self.text


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    turns: tuple[Prompt | Reply | ToolResults, ...]
    schema: Mapping[str, Any] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    tools: tuple[ToolSpec, ...] = ()
    placeholder: Callable[[], str] | None = None  # Gives the reply where no model is to be called.

    @property
    def max_tokens(self) -> int | None:
        limits = [self.params[name] for name in LIMIT_NAMES if name in self.params]
        return max(limits, default=None)

    @property
    def attachments(self) -> list[Attachment]:
        prompts = (turn for turn in self.turns if isinstance(turn, Prompt))
        return [attachment for prompt in prompts for attachment in prompt.attachments]
