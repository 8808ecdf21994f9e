"""The state of a workflow's graph."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, TypedDict

from langgraph.channels import EphemeralValue, UntrackedValue

from agentic_nb.runtime.langgraph.sitting import Sitting


class Seat:
    """Holds the sitting of one invocation, and ends it if that is broken off."""

    sitting: Sitting | None = None

    def __del__(self) -> None:
        if self.sitting:
            self.sitting.run.cancel()


class _SeatChannel(UntrackedValue[Seat]):
    """Each invocation makes its channels anew, and so gets a seat of its own."""

    def from_checkpoint(self, checkpoint: Any) -> Self:
        channel = super().from_checkpoint(checkpoint)
        channel.update([Seat()])
        return channel


def _merged(earlier: Mapping[str, Any], update: Mapping[str, Any] | None) -> dict[str, Any]:
    """None starts over, for a thread's next run."""
    return {} if update is None else {**earlier, **update}


class Result(TypedDict, total=False):
    run: str
    status: str
    error: str | None
    outputs: dict[str, Any]
    steps: Annotated[dict[str, str], _merged]  # Their statuses.


class State(Result, total=False):
    given: dict[str, Any]
    pages: Annotated[dict[str, str], _merged]
    paused_at: str | None  # The last page, if the run stopped there for gates.
    seat: Annotated[Seat, _SeatChannel]


def input_schema(names: Sequence[str]) -> Any:
    """`inputs`, and each input whose name the state has no other use for."""
    free = [name for name in names if name not in State.__annotations__ and name.isidentifier()]
    fields = dict.fromkeys(["inputs", *free], Annotated[Any, EphemeralValue])
    return TypedDict("Inputs", fields, total=False)  # type: ignore[operator]
