"""Prints a line as each step ends, where there is no canvas."""

import sys

from agentic_nb.events.kinds import Event, RunEnded, StepEnded
from agentic_nb.runtime.run import Run
from agentic_nb.views.terminal import run_line, step_line


def print_progress(run: Run) -> None:
    def on_event(event: Event) -> None:
        if isinstance(event, StepEnded) and event.step in run.steps:
            print(step_line(run.subject, event.step), file=sys.stderr)
        elif isinstance(event, RunEnded):
            print(run_line(run.subject), file=sys.stderr)

    run.events.subscribe(on_event)
