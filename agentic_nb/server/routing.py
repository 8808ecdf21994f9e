"""The table of routes. A route is a typed function, from which its OpenAPI entry is made.

It takes a `Request`, the parts of its path by name, and any `body` and `query` as models. One that
is not async runs in a thread.
"""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, NamedTuple, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict

if TYPE_CHECKING:
    from agentic_nb.server.service import Service

PREFIX = "/agentic/api"

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])
Action = Literal["read", "write", "execute"]  # As Jupyter's authorizer has them.


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class Query(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True, slots=True)
class Request:
    service: "Service"
    user: str
    headers: Mapping[str, str]
    trace: Mapping[str, str]  # The headers that put a run's spans below this request's.


@dataclass(frozen=True, slots=True)
class Reply(Generic[T]):
    """For a status other than 200, or for what is not JSON."""

    data: T
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


class Message(NamedTuple):
    """One of a stream."""

    type: str
    data: Any
    id: int | None = None


# Each list is sent at once. An empty one lets the server find out whether the client is there.
Stream = AsyncIterator[list[Message]]


@dataclass(frozen=True, slots=True)
class Route:
    method: str
    path: str
    function: Callable[..., Any]
    hints: Mapping[str, Any]
    action: Action
    also: Mapping[int, Any]  # The types of its other answers, by status.
    is_probe: bool
    is_for_the_editor: bool

    @property
    def parts(self) -> list[str]:
        return re.findall(r"\{(\w+)\}", self.path)


ROUTES: list[Route] = []


def route(
    line: str,
    action: Action = "read",
    also: Mapping[int, Any] | None = None,
    is_probe: bool = False,
) -> Callable[[F], F]:
    method, path = line.split()

    def register(function: F) -> F:
        hints, is_for_the_editor = get_type_hints(function), path.startswith("/editor/")
        ROUTES.append(
            Route(method, path, function, hints, action, also or {}, is_probe, is_for_the_editor)
        )
        return function

    return register
