"""Chooses how a run is shown, and leaves a still picture as its cell's saved output."""

from IPython.display import display

from agentic_nb import host
from agentic_nb.commands.progress import print_progress
from agentic_nb.events.kinds import Event, RunEnded
from agentic_nb.runtime.console import ask_on_stdin
from agentic_nb.runtime.run import Run
from agentic_nb.views.html import run_html
from agentic_nb.views.terminal import run_line


def present(run: Run, is_live: bool) -> None:
    """`is_live` says that a browser is attached, and that its clicks can reach this loop."""
    if is_live:
        _show_canvas(run)
        return
    ask_on_stdin(run)
    if host.kernel() is None:
        print_progress(run)
        return

    def on_event(event: Event) -> None:
        if isinstance(event, RunEnded):
            display(_saved_output(run), raw=True)

    run.events.subscribe(on_event)


def _show_canvas(run: Run) -> None:
    from agentic_nb.notebook.canvas import Canvas

    canvas = Canvas(run)
    handle = display(canvas, display_id=True)

    def on_event(event: Event) -> None:
        if isinstance(event, RunEnded):
            # A widget hides every other form beside it, and is dead once the notebook is reopened.
            handle.update(_saved_output(run), raw=True)
            canvas.close()

    run.events.subscribe(on_event)


def _saved_output(run: Run) -> dict[str, str]:
    return {"text/html": run_html(run.subject), "text/plain": run_line(run.subject)}
