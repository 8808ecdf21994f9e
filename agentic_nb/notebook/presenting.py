"""Chooses how a run is shown, and leaves a still picture as its cell's saved output."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from IPython.display import display

from agentic_nb import host
from agentic_nb.commands.outputs import saved_output
from agentic_nb.events.kinds import Event, GateOpened, RunEnded
from agentic_nb.notebook.capture import capture_output
from agentic_nb.notebook.old_kernels import deliver_clicks_at_once
from agentic_nb.notebook.reporting import notebook_folder
from agentic_nb.runtime.console import ask_on_stdin, attend_as_text, print_progress
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.run import Run
from agentic_nb.views.html import still_html
from agentic_nb.views.subject import Drawable

_PATIENCE_SECONDS = 15  # For a browser to load the canvas.


def can_use_canvas() -> bool:
    """Whether a browser is attached, and this is the thread that its clicks arrive on."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    return host.kernel() is not None and on_main_thread and host.is_attended()


def present(run: LiveRun, in_background: bool) -> None:
    """For runs that a magic starts."""
    if can_use_canvas():
        _show_canvas(run, can_prompt=not in_background)
        return
    ask_on_stdin(run)
    if host.kernel() is None or host.is_attended():
        print_progress(run)
    if host.kernel() is not None:

        def on_event(event: Event) -> None:
            if isinstance(event, RunEnded):
                display(saved_output(run, notebook_folder()), raw=True)

        run.events.subscribe(on_event)


def present_at_first_gate(run: LiveRun) -> None:
    """For `arun`, which may be called a thousand times, and so draws nothing until it must."""
    if not can_use_canvas():
        attend_as_text(run)
        return
    is_shown = False

    def on_event(event: Event) -> None:
        nonlocal is_shown
        if not is_shown and isinstance(event, GateOpened) and run.approvals.is_open(event.gate):
            is_shown = True
            _show_canvas(run, can_prompt=True)

    run.approvals.attended = True
    run.events.subscribe(on_event)


def explorable_html(drawn: Drawable) -> str:
    """How a bare `Workflow` is displayed."""
    return _cover_for(drawn)(still_html(drawn.subject))


def shown_run(run: Run, **ignored: object) -> dict[str, Any]:
    """How a bare `Run` is displayed. One that was started from Python gets its record so."""
    if run.state.ended is None:
        return {"text/html": explorable_html(run)}
    return saved_output(run, notebook_folder(), _cover_for(run)) | {"text/plain": repr(run)}


def _cover_for(drawn: Drawable) -> Callable[[str], str]:
    if not can_use_canvas() or drawn.subject.state.is_active:
        return str
    from agentic_nb.notebook.canvas import Canvas

    canvas = Canvas(drawn)
    canvas.retire()
    return canvas.around


def _show_canvas(run: LiveRun, can_prompt: bool) -> None:
    from agentic_nb.notebook.canvas import Canvas

    canvas = Canvas(run)
    # By this id our extension finds the output again after a page reload.
    handle = display(canvas, display_id=f"agentic-nb-{canvas.model_id}")
    run.watch(canvas.feed)
    run.approvals.attended = True

    def fall_back_to_text() -> None:
        if not canvas.is_connected:
            host.tell("The canvas has not loaded, so this run is reported as text.")
            print_progress(run)
            if can_prompt:
                ask_on_stdin(run)

    during = ExitStack()
    during.enter_context(deliver_clicks_at_once())
    during.enter_context(capture_output())
    during.callback(
        asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, fall_back_to_text).cancel
    )

    def send_output() -> None:
        # A widget hides every other form beside it, and is dead once the notebook is reopened.
        handle.update(saved_output(run, notebook_folder(), canvas.around), raw=True)

    def on_event(event: Event) -> None:
        if isinstance(event, RunEnded):
            during.close()
            send_output()
            canvas.send_output = send_output
            canvas.retire()

    run.events.subscribe(on_event)
