"""The statuses of steps and runs, and the one table of moves between them."""

from enum import StrEnum


class Status(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    WAITING = "waiting"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    REJECTED = "rejected"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # Its process died. No event says so.

    def __repr__(self) -> str:
        return repr(self.value)


# Looking a member up on its class is slow enough to show on the hot path.
PENDING, RUNNING, WAITING, SUCCEEDED, FAILED, REJECTED, SKIPPED, CANCELLED, INTERRUPTED = Status

TRANSITIONS: dict[Status, frozenset[Status]] = dict.fromkeys(Status, frozenset()) | {
    # A step fails without having run when its `when` can't be evaluated.
    PENDING: frozenset({RUNNING, SKIPPED, FAILED, CANCELLED}),
    RUNNING: frozenset({WAITING, SUCCEEDED, FAILED, REJECTED, SKIPPED, CANCELLED}),
    WAITING: frozenset({RUNNING, CANCELLED}),
}


class IllegalTransition(RuntimeError):
    """A fault in the engine, never in a workflow."""


def move(subject: str, old: Status, new: Status) -> Status:
    if new not in TRANSITIONS[old]:
        raise IllegalTransition(f"{subject} cannot go from {old} to {new}")
    return new
