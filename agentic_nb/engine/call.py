"""The contract between the engine and the step kinds."""

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

from agentic_nb.engine.budget import Amount, Budget
from agentic_nb.engine.sampling import Sample
from agentic_nb.engine.slots import Slots
from agentic_nb.events.kinds import Event, InputsRead, item_path
from agentic_nb.events.status import SKIPPED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.scope import Scope
from agentic_nb.threads import start_in_thread

# In a watched run, the call whose function is running: prints and plots are credited to it.
current_call: ContextVar["Call | None"] = ContextVar("current_call", default=None)


class Watcher(Protocol):
    """Someone following the run. Only for them do steps report their inputs, prompts and prints."""

    def is_looking_at(self, path: str) -> bool: ...


Work = Callable[["Call", dict[str, Any], str], Awaitable[Outcome]]  # With its inputs and its key.
Recall = Callable[["Call"], Awaitable[Outcome] | None]


class Journal(Protocol):
    """The run's memory of its work, before and after a resume."""

    def once(
        self, call: "Call", function: str, inputs: dict[str, Any], work: Work
    ) -> Awaitable[Outcome]:
        """Does the work, unless it has been done with this code and these inputs."""

    def pack(self, outcome: Outcome) -> Awaitable[None] | None:
        """Fills in `outcome.packed`: at once, or else when what it gives has been awaited."""

    def spent(self, prefix: str) -> Amount:
        """Before a resume, by the steps whose paths start so."""


@dataclass(slots=True)
class Execution:
    """What the steps of one running graph share."""

    emit: Callable[[Event], None]
    redact: Callable[[str], str]
    cancel_run: Callable[[], None]
    journal: Journal
    sample: Sample | None = None
    watcher: Watcher | None = None
    budget: Budget | None = None
    definition: Definition | None = None
    # Gives the outcome of a step or an item whose work must not be done again, or else None.
    recall: Recall | None = None
    is_traced: bool = False
    stopping: bool = False

    def for_child(self) -> "Execution":
        return replace(self, stopping=False)


class Leftover(Protocol):
    """Work that may outlive its cancellation."""

    @property
    def running(self) -> bool: ...


class Feedback(NamedTuple):
    """Why `verify` has a step do its work again."""

    number: int
    result: Any
    criticism: str


@dataclass(slots=True, kw_only=True)
class Call(Scope):
    """A step at work, or one item of it. It is also the scope of the step's expressions."""

    step: Step
    path: str
    execution: Execution
    # The call of the whole step, for an item. The step that runs the workflow, in a child.
    parent: "Call | None"
    slots: Slots | None = None  # What a step that holds no slot itself lends to its children.
    batch: dict[Any, Any] | None = None  # Shared by all that runs inside one `for_each`.
    leftovers: tuple[Leftover, ...] = ()
    deadline: asyncio.Timeout | None = None  # Of the attempt under way.
    feedback: Feedback | None = None
    fills_table: bool = False  # Its items' results become a DataFrame's columns.
    takes_items: bool = True  # Until its `for_each` meets a failure.
    waited: float = 0  # Seconds in a queue, which are not the item's own.
    _time_left: float = 0
    _waits: int = 0  # Tool calls wait side by side.

    @property
    def item_path(self) -> str:
        return item_path(self.path, self.index)

    @property
    def rounds(self) -> str:
        """Tells apart the rounds and corrections of itself, and of the steps around it."""
        own = f"{self.round}." if self.step.loop_until else ""
        if self.feedback:
            own += f"c{self.feedback.number}."
        return self.parent.rounds + own if self.parent else own

    @property
    def is_correction(self) -> bool:
        return any(call.feedback for call in self.and_around())

    @property
    def whole(self) -> "Call":
        """The call of the whole step."""
        return self.parent if self.parent and self.index is not None else self

    def and_around(self) -> Iterator["Call"]:
        call: Call | None = self
        while call:
            yield call
            call = call.parent

    def read_inputs(self) -> dict[str, Any]:
        inputs: dict[str, Any] = self.step.inputs(self)
        if self.execution.watcher:
            self.execution.emit(InputsRead(self.path, self.index, inputs, self.item))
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
            batch=self.batch,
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

    def take_credit(self) -> None:
        """For what this task prints and plots from now on."""
        if self.execution.watcher:
            current_call.set(self)

    async def run_function(self, work: Callable[[], Any], in_thread: bool) -> Any:
        self.take_credit()
        result = await self._in_thread(work) if in_thread else work()
        # A lambda or a decorator can hide that a function is async.
        return await result if inspect.iscoroutine(result) else result

    async def _in_thread(self, work: Callable[[], Any]) -> Any:
        job = start_in_thread(work)
        try:
            return await job.result()
        except asyncio.CancelledError:
            self.leave_running(job)
            raise

    def leave_running(self, job: Leftover) -> None:
        """Notes a thread that outlives its cancellation, so that no retry starts beside it."""
        for call in self.and_around():
            call.leftovers += (job,)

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

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        """What this step is, if a sample must stop before it. It may be below a sampled step."""
        return None

    def columns(self, step: Step) -> Collection[str]:
        """Those that it adds to a table under `for_each`, as far as is known before it runs."""
        return step.outputs

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        """The outcome when `when` is false or null, or None to run all the same."""
        return Outcome(SKIPPED, reason=f"its `when` is {'null' if condition is None else 'false'}")
