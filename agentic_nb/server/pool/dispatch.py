"""A bounded queue of jobs before a bounded number of workers."""

import asyncio
import contextlib
import contextvars
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agentic_nb.server.pool.orders import Ending, Order
from agentic_nb.server.pool.process import Process
from agentic_nb.server.refusals import refusal, too_many
from agentic_nb.settings.schema import Values
from agentic_nb.store.base import Release
from agentic_nb.telemetry.metrics import metrics

SECONDS_TO_CANCEL = 10  # After these, the worker is killed.
_IDLE_SECONDS = 600
_NO_WORKER: Ending = {"problems": [{"message": "No worker process could be started."}]}


@dataclass(eq=False)
class Job:
    order: Order
    folder: Path
    release: Release | None = None  # Of its run, which the server holds while it is queued.
    on_text: Callable[[str | None], None] | None = None
    has_begun: bool = False
    is_cancelled: bool = False
    ended: asyncio.Future[Ending] = field(default_factory=asyncio.Future)

    @property
    def id(self) -> str:
        return self.order["id"]

    def let_go(self) -> None:
        release, self.release = self.release, None
        if release:
            release()


@dataclass(eq=False)
class _Worker:
    process: Process
    jobs: dict[str, Job] = field(default_factory=dict)
    is_ready: bool = False
    is_blocked: bool = False
    is_leaving: bool = False  # It takes no more.
    idle_timer: asyncio.TimerHandle | None = None

    @property
    def is_responsive(self) -> bool:
        has_begun_all = all(job.has_begun for job in self.jobs.values())
        return self.is_ready and has_begun_all and not self.is_blocked


class Pool:
    def __init__(self, limits: Values) -> None:
        self._limits = limits
        self._queue: dict[str, Job] = {}
        self._reserved = 0
        self._workers: dict[Process, _Worker] = {}
        self._pings: dict[str, asyncio.Future[Ending]] = {}
        self.is_closing = False

    @property
    def room(self) -> int:
        return self._limits.queue_size - len(self._queue) - self._reserved

    @contextlib.contextmanager
    def reserving(self, count: int) -> Iterator[None]:
        """Room in the queue, while those jobs are checked and stored."""
        if self.is_closing:
            raise refusal(503, "The server is shutting down.", "Try again when it is back.")
        if count > (size := self._limits.queue_size):
            remedy = "Split it, use a workflow with for_each, or raise AGENTIC_QUEUE_SIZE."
            raise refusal(413, f"The queue holds only {size:,} runs.", remedy)
        if count > self.room:
            raise too_many(f"The queue of {size:,} runs is full.", 1)
        self._reserved += count
        try:
            yield
        finally:
            self._reserved -= count

    def submit(self, job: Job) -> None:
        self._queue[job.id] = job
        self._dispatch()

    def cancel(self, job: Job) -> None:
        job.is_cancelled = True
        if self._queue.pop(job.id, None):
            self._end(job, {"status": "cancelled"})
        for worker in (each for each in self._workers.values() if job.id in each.jobs):
            worker.process.send("cancel", job.id)
            timer = asyncio.get_running_loop().call_later(SECONDS_TO_CANCEL, worker.process.kill)
            job.ended.add_done_callback(lambda _, timer=timer: timer.cancel())  # type: ignore[misc]

    async def ping(self, folder: Path, seconds: float) -> bool:
        """Whether a worker for that folder answers in time. One is started if need be."""
        workers = self._staying(folder) or [self._hire(folder)]
        answer = self._pings[name := os.urandom(6).hex()] = asyncio.Future[Ending]()
        for worker in workers:
            worker.process.send("ping", name)
        await asyncio.wait([answer], timeout=seconds)
        return self._pings.pop(name).done()

    async def close(self, seconds: float) -> None:
        """What has not ended by then is left interrupted."""
        self.is_closing = True
        while self._queue:
            self._end(self._queue.popitem()[1], {})
        if going := [job.ended for each in self._workers.values() for job in each.jobs.values()]:
            await asyncio.wait(going, timeout=seconds)
        for process in self._workers:
            process.dismiss()
        while self._workers:
            await asyncio.sleep(0.02)

    def _staying(self, folder: Path | None = None) -> list[_Worker]:
        staying = (each for each in self._workers.values() if not each.is_leaving)
        return [each for each in staying if folder in (None, each.process.folder)]

    def _dispatch(self) -> None:
        full: set[Path] = set()
        for job in list(self._queue.values()):
            if job.folder in full or job.id not in self._queue:
                continue
            workers = self._staying(job.folder)
            if all(each.jobs for each in workers):
                self._make_room(job.folder, is_needed=not workers)
            most = self._limits.runs_per_worker
            if free := [w for w in workers if w.is_responsive and len(w.jobs) < most]:
                self._assign(job, min(free, key=lambda each: len(each.jobs)))
            else:
                full.add(job.folder)

    def _make_room(self, folder: Path, is_needed: bool) -> None:
        """Workers that are leaving still finish their runs, so up to twice as many may live."""
        most, staying = self._limits.workers, self._staying()
        if len(self._workers) >= 2 * most:
            return
        if len(staying) >= most:
            settled = [w for w in staying if w.is_ready and w.process.folder != folder]
            if not (is_needed and settled):
                return
            self._retire(min(settled, key=lambda each: len(each.jobs)))
        try:
            self._hire(folder)
        except OSError:
            self._give_up(folder)

    def _hire(self, folder: Path) -> _Worker:
        process = contextvars.Context().run(Process, folder, self._on_message)
        self._workers[process] = _Worker(process)
        return self._workers[process]

    def _retire(self, worker: _Worker) -> None:
        worker.is_leaving = True
        if not worker.jobs:
            worker.process.dismiss()

    def _assign(self, job: Job, worker: _Worker) -> None:
        worker.jobs[job.id] = self._queue.pop(job.id)
        if worker.idle_timer:
            worker.idle_timer.cancel()
        job.let_go()
        worker.process.send("order", job.order)

    def _on_message(self, process: Process, kind: str, subject: Any = None, *rest: Any) -> None:
        if (worker := self._workers.get(process)) is None:
            return
        job = worker.jobs.get(subject) if isinstance(subject, str) else None
        match kind:
            case "measured":
                for name, labels, amount in subject:
                    metrics().take((name, tuple(labels), amount))
                return
            case "text" if job and job.on_text:
                job.on_text(*rest)
                return
            case "ready":
                worker.is_ready, worker.is_blocked = True, False
            case "began" if job:
                job.has_begun = True
            case "stale" if job:
                worker.is_leaving = True
                self._take_back(worker.jobs.pop(job.id))
            case "busy" if job:
                worker.is_blocked = True
                self._take_back(worker.jobs.pop(job.id))
            case "done" if job:
                self._end(worker.jobs.pop(job.id), *rest)
            case "done" if (answer := self._pings.get(subject)) and not answer.done():
                answer.set_result(*rest)
            case "gone":
                self._bury(self._workers.pop(process))
        self._see_to(worker)
        self._dispatch()

    def _take_back(self, job: Job) -> None:
        if job.is_cancelled or self.is_closing:
            self._end(job, {"status": "cancelled"} if job.is_cancelled else {})
        else:
            self._queue = {job.id: job, **self._queue}

    def _see_to(self, worker: _Worker) -> None:
        if worker.idle_timer:
            worker.idle_timer.cancel()
        if not worker.jobs and worker.process in self._workers:
            wait = 0 if worker.is_leaving else _IDLE_SECONDS
            worker.idle_timer = asyncio.get_running_loop().call_later(wait, self._retire, worker)

    def _bury(self, worker: _Worker) -> None:
        for job in worker.jobs.values():
            self._end(job, {})
        if not worker.is_ready and not self._staying(worker.process.folder):
            self._give_up(worker.process.folder)

    def _give_up(self, folder: Path) -> None:
        """The next worker would fail alike, and so on for ever."""
        for job in [job for job in self._queue.values() if job.folder == folder]:
            self._end(self._queue.pop(job.id), _NO_WORKER)

    def _end(self, job: Job, ending: Ending) -> None:
        job.let_go()
        job.ended.set_result(ending)
