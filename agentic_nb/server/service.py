"""A server's runs: accepted, handed to the pool, resumed when their gates are answered."""

import asyncio
import contextvars
import os
from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from agentic_nb import host
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.status import CANCELLED, FAILED, INTERRUPTED, PENDING, RUNNING, WAITING
from agentic_nb.events.values import Outcome
from agentic_nb.runtime.queueing import Application, end_idle
from agentic_nb.server import stored
from agentic_nb.server.pool.dispatch import Job, Pool
from agentic_nb.server.pool.orders import Ending, Order, Work
from agentic_nb.server.refusals import Refusal, refusal
from agentic_nb.settings.schema import Values
from agentic_nb.store.base import Summary
from agentic_nb.telemetry.context import log

P = ParamSpec("P")
T = TypeVar("T")

_REMEMBERED_RUNS = 2000
_SECONDS_TO_FINISH = 5


@dataclass
class Memo:
    """What the store must not know of a run, or can't."""

    secrets: dict[str, Any] = field(default_factory=dict)  # For a resume after a gate.
    refusal: str | None = None  # Why its last resume could not start.
    answers: int = 0  # How many it had when it last went on by itself.


class Service:
    def __init__(self, limits: Values, allows_edits: bool) -> None:
        self.limits = limits
        self.allows_edits = allows_edits
        self.pool = Pool(limits)
        self.switched: dict[Path, dict[str, Any]] = {}  # Settings, by folder.
        self.open_streams = 0
        self._going: dict[str, tuple[Job, asyncio.Task[Ending]]] = {}
        self._memos: OrderedDict[str, Memo] = OrderedDict()
        self._threads = ThreadPoolExecutor(4, "agentic-nb-request")

    async def in_thread(self, function: Callable[P, T], *given: P.args, **named: P.kwargs) -> T:
        call = partial(contextvars.copy_context().run, function, *given, **named)
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)

    async def accept(
        self,
        apply: Callable[[], Sequence[Application]],
        count: int,
        trace: Mapping[str, str],
        on_text: Callable[[str | None], None] | None = None,
    ) -> list[str]:
        """Gives the runs' ids. `apply` is called in a thread. If it raises, none is accepted."""
        with self.pool.reserving(count):
            accepted = await self.in_thread(lambda: stored.accept_all(apply()))
        for run, application, release in accepted:
            given, declared = application.given, application.loaded.definition.inputs
            files = {name: str(v) for name, v in given.items() if isinstance(v, Path)}
            inputs = {name: given[name] for name in given.keys() - files.keys()}
            self.memo(run).secrets = {n: inputs[n] for n in inputs if declared[n].secret}
            work = Work(kind="run", target=run, options=dict(application.options), inputs=inputs)
            work |= {"files": files, "streams": on_text is not None}
            self._follow(Job(_order(run, work, trace), host.working_folder(), release, on_text))
        return [run for run, _, _ in accepted]

    def refuse_if_going(self, run: str) -> None:
        if run in self._going:
            raise refusal(409, f"The run {run} is going on.", "Wait for it to end, or cancel it.")

    def resume(self, run: str, inputs: Mapping[str, Any], trace: Mapping[str, str]) -> None:
        self.refuse_if_going(run)
        memo = self.memo(run)
        memo.refusal = None
        work = Work(kind="run", target=run, options={}, inputs={**memo.secrets, **inputs})
        self._follow(Job(_order(run, work, trace), host.working_folder()))

    async def go_on_if_answered(self, run: str, trace: Mapping[str, str]) -> None:
        """One that is busy with other branches goes on when they end, on whichever server."""
        answers = await self.in_thread(stored.answers_to_take_up, run)
        is_idle = run not in self._going and not self.pool.is_closing
        if is_idle and answers > self.memo(run).answers:
            self.memo(run).answers = answers
            self.resume(run, {}, trace)

    async def ask(self, work: Work, trace: Mapping[str, str]) -> Any:
        """For work whose result is not stored."""
        job = Job(_order(os.urandom(8).hex(), work, trace), host.working_folder())
        with self.pool.reserving(1):
            self.pool.submit(job)
        ending = await asyncio.shield(job.ended)
        if problems := ending.get("problems"):
            raise WorkflowError(*(Problem(**problem) for problem in problems))
        if "result" not in ending:
            raise refusal(503, "Its worker process stopped.", "Try again.")
        return ending["result"]

    async def until_ended(self, runs: Collection[str]) -> dict[str, Ending]:
        """Gives the endings of those that it waited for."""
        endings: dict[str, Ending] = {}
        while going := {run: self._going[run][1] for run in runs if run in self._going}:
            await asyncio.wait(going.values())
            endings |= {run: task.result() for run, task in going.items()}
        return endings

    def cancel(self, run: str) -> bool:
        """False if it is none of ours that are going on."""
        if going := self._going.get(run):
            self.pool.cancel(going[0])
        return going is not None

    def overlay(self) -> stored.Overlay:
        """Taken before the store is read. That knows nothing of a queued resume or a handover."""
        begun = {run: job.has_begun for run, (job, _) in list(self._going.items())}

        def corrected(summary: Summary) -> Summary:
            if (has_begun := begun.get(summary.id)) is False:
                return replace(summary, status=PENDING, ended=None)
            is_ours = has_begun or summary.id in self._going
            is_in_handover = is_ours and summary.status is INTERRUPTED
            return replace(summary, status=RUNNING) if is_in_handover else summary

        return corrected

    def memo(self, run: str) -> Memo:
        if run not in self._memos and len(self._memos) >= _REMEMBERED_RUNS:
            self._memos.popitem(last=False)
        return self._memos.setdefault(run, Memo())

    def refusal_of(self, run: str) -> str | None:
        return self._memos.get(run, Memo()).refusal

    async def close(self) -> None:
        await self.pool.close(_SECONDS_TO_FINISH)
        await self.until_ended(list(self._going))

    def _follow(self, job: Job) -> None:
        self._going[job.id] = job, asyncio.create_task(self._see_through(job))
        self.pool.submit(job)

    async def _see_through(self, job: Job) -> Ending:
        ending = await job.ended
        try:
            try:
                if ending and not (job.has_begun or ending.get("is_elsewhere")):
                    await self._settle_unstarted(job.id, ending)
            finally:
                del self._going[job.id]
            if ending.get("status") == WAITING and not job.is_cancelled:
                await self.go_on_if_answered(job.id, job.order["trace"])
        except (WorkflowError, Refusal) as error:
            log.error("It can't be seen through. %s", error, extra={"run_id": job.id})
        if ending.get("status") in ("succeeded", "rejected"):
            self._memos.pop(job.id, None)
        return ending

    async def _settle_unstarted(self, run: str, ending: Ending) -> None:
        """A run that was refused or cancelled before it began. A resume keeps what it had."""
        error = str(WorkflowError(*(Problem(**each) for each in ending.get("problems", ()))))
        outcome = Outcome(FAILED if error else CANCELLED, error=error or "The run was cancelled.")
        self.memo(run).refusal = error or None
        await self.in_thread(lambda: end_idle(stored.store(), stored.summary_of(run), outcome))


def _order(name: str, work: Work, trace: Mapping[str, str]) -> Order:
    request = host.served.get()
    assert request
    return Order(**work, id=name, settings=dict(request.settings), trace=dict(trace))
