"""Blocking calls off the event loop, on daemon threads.

asyncio's own executor won't do: its few threads would cap a step's `concurrency`, and a function
that never returns would keep the process from exiting.
"""

import asyncio
import contextlib
import contextvars
import os
import queue
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")

_IDLE_SECONDS = 2.0


class Job(Generic[T]):
    """One call, made in the context of the task that asked for it."""

    __slots__ = ("_context", "_done", "_error", "_function", "_value", "running")
    _value: T

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._context = contextvars.copy_context()
        self._done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._error: BaseException | None = None
        self.running = True

    def run(self) -> None:
        try:
            if not self._done.cancelled():
                self._value = self._context.run(self._function)
        except BaseException as error:
            self._error = error
        self.running = False
        with contextlib.suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            self._done.get_loop().call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        if not self._done.done():
            self._done.set_result(None)

    async def result(self) -> T:
        await self._done
        if self._error is not None:
            raise self._error
        return self._value


class _Pool:
    """Grows whenever no thread is idle. Idle threads leave."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def submit(self, work: Callable[[], None]) -> None:
        self._jobs.put(work)
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._serve, name="agentic-nb", daemon=True).start()

    def _serve(self) -> None:
        while True:
            try:
                self._jobs.get(timeout=_IDLE_SECONDS)()
            except queue.Empty:
                # Failing to take our own token back means that a job is on its way.
                if self._idle.acquire(blocking=False):
                    return
            else:
                self._idle.release()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


def on_this_loop(function: Callable[..., object]) -> Callable[..., None]:
    """The function, for any thread to call. Once the loop has closed it does nothing."""
    loop = asyncio.get_running_loop()

    def call(*arguments: object) -> None:
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(function, *arguments)

    return call


def start_in_thread(function: Callable[[], T]) -> Job[T]:
    job = Job(function)
    _pool.submit(job.run)
    return job
