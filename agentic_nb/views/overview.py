"""A run at a glance: its header, its boxes and its critical path."""

from agentic_nb.spec.definition import Step
from agentic_nb.spec.text import shorten
from agentic_nb.views import captions
from agentic_nb.views.nesting import starts_open
from agentic_nb.views.notices import notices
from agentic_nb.views.subject import Subject
from agentic_nb.views.wire import InputView, RunView, StepView


def input_views(subject: Subject) -> list[InputView]:
    return [
        InputView(name=name, origin=origin, preview=subject.preview(subject.inputs[name], 200))
        for name, origin in subject.input_origins.items()
    ]


def run_view(subject: Subject, inputs: list[InputView]) -> RunView:
    state = subject.state
    return RunView(
        id=subject.run_id,
        name=subject.definition.name,
        status=state.status,
        is_active=state.is_active,
        seconds=state.seconds or 0,
        summary=captions.run_summary(subject),
        notices=[subject.text(notice) for notice in notices(subject)],
        inputs=inputs,
    )


def step_view(subject: Subject, path: str, step: Step) -> StepView:
    state, origin = subject.step(path), subject.state.started or 0
    done, failed = captions.progress(state) or (None, None)
    return StepView(
        path=path,
        name=step.name,
        status=state.status,
        kind=subject.text(captions.kind_caption(step, state)),
        note=shorten(subject.text(captions.step_note(state)), 300),
        time=captions.duration(state.seconds),
        pace=captions.pace(state),
        done=done,
        failed=failed,
        start=state.started and state.started - origin,
        end=state.ended and state.ended - origin,
        has_child=step.graph is not None or bool(state.plans),
        starts_open=starts_open(subject, path, step),
    )


def critical_path(subject: Subject) -> list[str]:
    """From the last step to end, back through the dependency that each waited for longest."""
    states = subject.state.steps

    def finish(name: str) -> float:
        return states[name].ended or float("inf")

    path: list[str] = []
    candidates = [name for name, state in states.items() if state.started]
    while candidates:
        path.append(max(candidates, key=finish))
        candidates = list(subject.definition.steps[path[-1]].needs)
    return [name for name in reversed(path) if states[name].started]
