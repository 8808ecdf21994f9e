"""A request and a reply, in no provider's terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from agentic_nb.events.values import Usage


@dataclass(frozen=True, slots=True)
class Request:
    system: str
    # `user` and `assistant` turns. History only grows, and replies go back as they came.
    turns: tuple[Mapping[str, Any], ...]
    schema: Mapping[str, Any] | None = None
    params: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    usage: Usage
    stop: Literal["complete", "truncated", "refused", "invalid"] = "complete"
    turns: tuple[Mapping[str, Any], ...] = ()  # The reply, as its provider wants it back.


def user_turn(text: str) -> dict[str, str]:
    return {"role": "user", "content": text}
