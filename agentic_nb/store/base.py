"""What every store offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.kinds import Event, Kept
from agentic_nb.events.status import Status

Release = Callable[[], None]


class StoreError(WorkflowError):
    """The store can't be read or written."""


class InUse(WorkflowError):
    """Another process has the run."""


def in_use(run: str) -> InUse:
    message = f"The run {run} is going on, here or in another process."
    return InUse(Problem(message, "Wait for it to end, or cancel it there."))


@dataclass(frozen=True, slots=True)
class Summary:
    """A run, as a list shows it."""

    id: str
    workflow: str
    status: Status
    started: float
    ended: float | None = None
    calls: int = 0
    cost: float | None = 0
    sample: int | None = None


@dataclass(frozen=True, slots=True)
class Query:
    workflow: str | None = None
    status: Status | None = None
    since: float | None = None
    id_prefix: str | None = None
    limit: int = 20
    offset: int = 0

    def matches(self, summary: Summary) -> bool:
        return (
            self.workflow in (None, summary.workflow)
            and self.status in (None, summary.status)
            and summary.started >= (self.since or 0)
            and summary.id.startswith(self.id_prefix or "")
        )


class Store(Protocol):
    """Safe from any thread. Each method may raise `StoreError`."""

    # Whether what is appended would outlive this process. If not, there is no hurry to append.
    is_durable: bool

    def claim(self, summary: Summary) -> Release:
        """Adds the run if it is new, and makes it this caller's until released or dead."""

    def append(
        self, run: str, events: Sequence[Event], cached: Mapping[str, Any], summary: Summary | None
    ) -> None:
        """Commits all of these, or none."""

    def events(self, run: str) -> list[Event]: ...

    def news(self, run: str, after: int) -> tuple[list[Event], int]:
        """Some of the events after a position, which is 0 at first, and the position after them."""

    def position(self, run: str) -> int:
        """The one after its last event."""

    def check(self) -> None:
        """That it can be written to."""

    def runs(self, query: Query) -> list[Summary]:
        """Newest first. One that ought to be going on, but is nobody's, is `interrupted`."""

    def put_value(self, run: str, data: bytes) -> str:
        """Keeps large data once, for all the runs that have it. Gives its name."""

    def value(self, name: str) -> bytes: ...

    def cached(self, key: str) -> Any:
        """JSON data, or None."""

    def answer(self, run: str, answer: Kept) -> bool:
        """Leaves a decision for the run's owner. False if that question has one already."""

    def answers(self, run: str) -> list[Kept]: ...

    def prune(self, before: float | None, most_bytes: int | None) -> int:
        """Deletes the oldest runs that are not going on, and the cache that is as old."""
