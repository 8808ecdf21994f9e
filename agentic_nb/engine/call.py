"""The contract between the engine and the step kinds."""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Protocol

from agentic_nb.engine.budget import Budget
from agentic_nb.engine.slots import Slots
from agentic_nb.events.kinds import Event, InputsRead, item_path
from agentic_nb.events.status import SKIPPED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.scope import Scope
from agentic_nb.threads import Job, start_in_thread

# In a watched run, the call whose function is running: prints and plots are credited to it.
current_call: ContextVar["Call | None"] = ContextVar("current_call", default=None)


class Watcher(Protocol):
    """Someone following the run. Only for them do steps report their inputs, prompts and prints."""

    def is_looking_at(self, path: str) -> bool: ...


@dataclass(slots=True)
class Execution:
    """What the steps of one running graph share."""

    emit: Callable[[Event], None]
    redact: Callable[[str], str]
    cancel_run: Callable[[], None]
    watcher: Watcher | None = None
    budget: Budget | None = None
    definition: Definition | None = None
    stopping: bool = False

    def for_child(self) -> "Execution":
        return Execution(self.emit, self.redact, self.cancel_run, self.watcher, self.budget)


@dataclass(slots=True, kw_only=True)
class Call(Scope):
    """A step at work, or one item of it. It is also the scope of the step's expressions."""

    step: Step
    path: str
    execution: Execution
    # The call of the whole step, for an item. The step that runs the workflow, in a child.
    parent: "Call | None"
    slots: Slots | None = None  # What a step that holds no slot itself lends to its children.
    leftovers: tuple[Job[Any], ...] = ()
    deadline: asyncio.Timeout | None = None  # Of the attempt under way.
    _time_left: float = 0
    _waits: int = 0  # Tool calls wait side by side.

    @property
    def item_path(self) -> str:
        return item_path(self.path, self.index)

    def read_inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = self.step.inputs(self)
        if self.execution.watcher:
            self.execution.emit(InputsRead(self.path, self.index, inputs))
        return inputs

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
            slots=self.slots,
        )

    @contextlib.contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """Time spent waiting for a turn doesn't count towards the step's `timeout`."""
        deadline, now = self.deadline, asyncio.get_running_loop().time
        if deadline is None or deadline.expired():
            yield
            return
        if (due := deadline.when()) is not None:
            self._time_left = due - now()
            deadline.reschedule(None)
        self._waits += 1
        try:
            yield
        finally:
            self._waits -= 1
            if not self._waits:
                deadline.reschedule(now() + self._time_left)

    async def run_function(self, work: Callable[[], Any], in_thread: bool) -> Any:
        if self.execution.watcher:
            current_call.set(self)
        result = await self._in_thread(work) if in_thread else work()
        # A lambda or a decorator can hide that a function is async.
        return await result if inspect.iscoroutine(result) else result

    async def _in_thread(self, work: Callable[[], Any]) -> Any:
        job = start_in_thread(work)
        try:
            return await job.result()
        except asyncio.CancelledError:
            self._leave_running(job)
            raise

    def _leave_running(self, job: Job[Any]) -> None:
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
    applies_own_timeout = False

    def run(self, call: Call) -> Awaitable[Outcome]:
        raise NotImplementedError

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        """The outcome when `when` is false or null, or None to run all the same."""
        return Outcome(SKIPPED, reason=f"its `when` is {'null' if condition is None else 'false'}")
