"""Runs async work for callers that can't await, and keeps it answering to interrupts."""

import asyncio
import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any, TypeVar

from agentic_nb import host
from agentic_nb.threads import Job, start_in_thread

T = TypeVar("T")

_HEARTBEAT_SECONDS = 0.1

_Errands = queue.SimpleQueue[Callable[[], None] | None]
_blocked_caller: contextvars.ContextVar[_Errands | None] = contextvars.ContextVar(
    "blocked_caller", default=None
)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_beside_this_loop(work)
    # A factory keeps the runner from replacing the thread's current loop, which IPython reuses.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


def _run_beside_this_loop(work: Coroutine[Any, Any, T]) -> T:
    """This thread's loop is busy calling us, so the work gets a private one on another thread."""
    errands: _Errands = queue.SimpleQueue()
    context = contextvars.copy_context()
    context.run(_blocked_caller.set, errands)
    started: Future[asyncio.Task[T]] = Future()

    def serve() -> None:
        with asyncio.Runner() as runner:
            task = runner.get_loop().create_task(work, context=context)
            started.set_result(task)
            runner.run(asyncio.wait([task]))
        errands.put(None)

    thread = threading.Thread(target=serve, name="agentic-nb-loop", daemon=True)
    thread.start()
    task = started.result()
    try:
        while errand := errands.get():
            errand()
    except KeyboardInterrupt:
        with contextlib.suppress(RuntimeError):  # It has just ended.
            task.get_loop().call_soon_threadsafe(task.cancel)
        thread.join()
        raise
    return task.result()


async def call_interruptibly(function: Callable[[], T]) -> T:
    """Calls `function` off the loop: on the blocked caller's thread, where an interrupt lands."""
    errands = _blocked_caller.get()
    if errands is None:
        return await start_in_thread(function).result()
    job = Job(function)
    errands.put(job.run)
    return await job.result()


@contextlib.contextmanager
def stay_interruptible() -> Iterator[None]:
    """ipykernel notes an interrupt without waking an idle loop, so we keep the loop stirring."""
    if host.kernel() is None:
        yield
        return
    loop = asyncio.get_running_loop()
    timer: asyncio.TimerHandle

    def beat() -> None:
        nonlocal timer
        timer = loop.call_later(_HEARTBEAT_SECONDS, beat)

    timer = loop.call_later(_HEARTBEAT_SECONDS, beat)
    try:
        yield
    finally:
        timer.cancel()
