"""Prints a line as each step ends, where there is no canvas."""

from agentic_nb import host
from agentic_nb.events.kinds import Event, RunEnded, StepEnded
from agentic_nb.runtime.run import Run
from agentic_nb.views.terminal import run_line, step_line


def print_progress(run: Run) -> None:
    for name, step in run.steps.items():
        if step.ended:
            host.tell(step_line(run.subject, name))

    def on_event(event: Event) -> None:
        if isinstance(event, StepEnded) and event.step in run.steps:
            host.tell(step_line(run.subject, event.step))
        elif isinstance(event, RunEnded):
            host.tell(run_line(run.subject))

    run.events.subscribe(on_event)
