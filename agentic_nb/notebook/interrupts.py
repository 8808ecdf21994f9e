"""Makes the stop button cancel a run at once, and leave the kernel usable."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType

from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.steps.python import PythonRunner


@contextlib.contextmanager
def cancel_on_interrupt(run: LiveRun) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield  # The blocked caller gets the signal, and cancels us.
        return

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        run.cancel()
        # Code that holds the loop would never see a cancellation. The engine catches this.
        if _is_inside_a_step(frame):
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def _is_inside_a_step(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_code is not PythonRunner.invoke.__code__:
        frame = frame.f_back
    return frame is not None
