"""The contract between the engine and the step kinds."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from agentic_nb.events.kinds import Event, item_path
from agentic_nb.events.status import FAILED, SKIPPED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Step
from agentic_nb.spec.scope import Scope
from agentic_nb.threads import Job


@dataclass(slots=True)
class Execution:
    """What the steps of one running graph share."""

    emit: Callable[[Event], None]
    redact: Callable[[str], str]
    cancel_run: Callable[[], None]
    stopping: bool = False

    def for_child(self) -> "Execution":
        return Execution(self.emit, self.redact, self.cancel_run)


@dataclass(slots=True, kw_only=True)
class Call(Scope):
    """A step at work, or one item of it. It is also the scope of the step's expressions."""

    step: Step
    path: str
    execution: Execution
    # The call of the whole step, for an item. The step that runs the workflow, in a child.
    parent: "Call | None"
    leftovers: tuple[Job[Any], ...] = ()

    @property
    def item_path(self) -> str:
        return item_path(self.path, self.index)

    def for_item(self, index: int, item: Any) -> "Call":
        return Call(
            self.inputs,
            self.steps,
            self.context,
            item,
            index,
            step=self.step,
            path=self.path,
            execution=self.execution,
            parent=self,
        )

    def leave_running(self, job: Job[Any]) -> None:
        """Notes a thread that outlives its cancellation, so that no retry starts beside it."""
        call: Call | None = self
        while call is not None:
            call.leftovers += (job,)
            call = call.parent

    @property
    def has_running_thread(self) -> bool:
        return any(job.running for job in self.leftovers)


class Runner:
    """Does a step's work once. The engine wraps it in `when`, `for_each`, loops and retries."""

    __slots__ = ()
    holds_slot = True

    def run(self, call: Call) -> Awaitable[Outcome]:
        raise NotImplementedError

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        """The outcome when `when` is false or null, or None to run all the same."""
        return Outcome(SKIPPED, reason=f"its `when` is {'null' if condition is None else 'false'}")

    def timed_out(self, call: Call) -> Outcome:
        return Outcome(FAILED, error=f"Timed out after {call.step.timeout:g} s.")
