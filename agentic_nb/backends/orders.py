"""What passes between a step and the place where its function runs."""

import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from agentic_nb.backends.pickling import loads
from agentic_nb.errors import StepFailure

if TYPE_CHECKING:
    from agentic_nb.events.values import Outcome
    from agentic_nb.spec.outputs import Output

Print = tuple[str, str]  # "stdout" or "stderr", and the text.
Content = tuple[Callable[..., Any], dict[str, Any]]
Kept = Mapping[str, bytes | None]  # The results that stayed on the cluster, by digest.


def _token() -> str:
    return uuid.uuid4().hex


class Parcel:
    """A function, with the inputs that all its items share. A worker gets and opens it once."""

    def __init__(self, data: bytes, token: str | None = None) -> None:
        self.data = data
        self.token = token or _token()
        self._content: Content | None = None
        self._opening = threading.Lock()

    def open(self, kept: Kept) -> Content:
        with self._opening:
            if self._content is None:
                self._content = loads(self.data, kept)
            return self._content

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.data, self.token)

    def __sizeof__(self) -> int:
        return len(self.data)


@dataclass(slots=True)
class Order:
    items: bytes  # A list of each one's own inputs.
    is_one_of_many: bool  # Other items use the same parcel.
    is_timed: bool
    stops_at_failure: bool
    # The step's declared outputs, if a large result is to stay where it is.
    keeping: "Mapping[str, Output] | None"
    token: str = field(default_factory=_token)


class Result(NamedTuple):
    value: Any
    failure: "Outcome | None"
    prints: list[Print]  # All of them, whether or not they were in the news.
    seconds: float


@dataclass(slots=True)
class Reply:
    results: bytes  # For the first so many items. The worker leaves the rest if they are slow.
    seconds: float
    kept: bytes | None = None
    future: Any = None  # Of the reply on the cluster, which alone has `kept`.

    def __sizeof__(self) -> int:
        return len(self.results) + len(self.kept or b"")


# That an item is at work: its position, and its prints from the nth on.
Tell = Callable[[int, int, list[Print]], None]


class Suspected(StepFailure):
    """Workers died while they had the order. Another of their orders may be at fault."""


class Place(Protocol):
    @property
    def slots(self) -> int:
        """How many functions can run at once."""

    async def carry_out(
        self, parcel: Parcel, order: Order, on_cluster: Mapping[str, Any], tell: Tell
    ) -> Reply:
        """When it is cancelled, it ends only once the function has."""

    async def close(self) -> None: ...
