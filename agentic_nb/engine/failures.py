"""Turns an exception into an outcome, with the user's frames and none of ours."""

import traceback
from dataclasses import replace
from pathlib import Path

from agentic_nb import host
from agentic_nb.engine.call import Call
from agentic_nb.errors import Invalid, StepFailure, WorkflowError
from agentic_nb.events.status import CANCELLED, FAILED
from agentic_nb.events.values import Outcome

_PACKAGE = Path(__file__).parent.parent
_SWAPPED_STOP = ("coroutine raised StopIteration",)


def failure(call: Call, error: BaseException) -> Outcome:
    if isinstance(error, KeyboardInterrupt):
        call.execution.cancel_run()
        return Outcome(CANCELLED)
    return fit_to_show(call, bare_failure(error))


def fit_to_show(call: Call, outcome: Outcome) -> Outcome:
    redact, error, text = call.execution.redact, outcome.error, outcome.traceback
    text = text and redact(_with_cell_names(text))
    return replace(outcome, error=error and redact(error), traceback=text)


def bare_failure(error: BaseException) -> Outcome:
    """The part that a worker can do, which knows neither the secrets nor the cells."""
    if isinstance(error, Invalid):
        return Outcome(FAILED, error=f"The step {error}")
    if isinstance(error, StepFailure):
        return Outcome(FAILED, error=str(error), severity=error.severity)
    if isinstance(error, WorkflowError):
        return Outcome(FAILED, error=str(error))
    # Python swaps a StopIteration for this as it leaves a coroutine.
    if isinstance(error.__cause__, StopIteration) and error.args == _SWAPPED_STOP:
        error = error.__cause__
    frames = error.__traceback__
    while frames and Path(frames.tb_frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frames = frames.tb_next
    described = traceback.TracebackException(type(error), error, frames)
    summary = f"{type(error).__name__}: {described}".removesuffix(": ")
    return Outcome(FAILED, error=summary, traceback="".join(described.format()) if frames else None)


def summary_of(error: BaseException) -> str:
    if isinstance(error, Invalid):
        return f"The call {error}"
    is_ours = type(error).__module__.startswith("agentic_nb.")
    return str(error) if is_ours else f"{type(error).__name__}: {error}".removesuffix(": ")


def with_thread_note(call: Call, outcome: Outcome) -> Outcome:
    if not call.has_running_thread:
        return outcome
    note = "Its thread can't be stopped, and is still running."
    return replace(outcome, error=f"{outcome.error or ''} {note}".lstrip())


def _with_cell_names(text: str) -> str:
    """IPython compiles cells under temporary file names, which mean nothing to the user."""
    shell = host.shell()
    if shell is None:
        return text
    lines = text.split("\n")
    for position, line in enumerate(lines):
        indent, is_frame, rest = line.partition('File "')
        filename, _, location = rest.partition('"')
        if is_frame and (label := shell.compile.format_code_name(filename)):
            lines[position] = f"{indent}{' '.join(label)}{location}"
    return "\n".join(lines)
