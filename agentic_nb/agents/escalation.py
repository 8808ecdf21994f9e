"""Hands work that has failed for good to a person: on the canvas, in the log and through a sink."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from agentic_nb.effects.tape import Tape
from agentic_nb.engine.call import Call
from agentic_nb.engine.failures import summary_of
from agentic_nb.engine.repeats import TIMED_OUT
from agentic_nb.errors import Problem, Severity, WorkflowError
from agentic_nb.events.kinds import Escalated, SinkFailed
from agentic_nb.events.values import Handoff, Outcome
from agentic_nb.printing import printable
from agentic_nb.settings.loading import saves_no_data
from agentic_nb.spec.definition import Step
from agentic_nb.spec.text import shorten, without_middle
from agentic_nb.telemetry.context import log

Sink = Callable[[Handoff], object]

SINK_SECONDS = 30
_MOST_WARNINGS = 10  # In a run. The rest are logged as information.
_KEPT_CHARACTERS = 5000
_NEXT_ACTIONS = {
    "error": "Mend what the errors name and resume the run, or do the task by hand.",
    "timeout": "Raise its `timeout`, or split the task.",
    "unavailable": "Restore the model or the budget that it needs, and resume the run.",
    "verification": "Read the last result and its criticism, and correct it by hand.",
}

_default_sink: Sink | None = None


def use_escalation_sink(sink: Sink | None) -> None:
    """Has `sink(handoff)` called wherever no step names a sink of its own. None undoes that."""
    global _default_sink
    if sink is not None and not callable(sink):
        raise WorkflowError(Problem("A sink must be a function.", "It gets one `Handoff`."))
    _default_sink = sink


def handoff_of_failures(
    path: str, task: str, failures: Mapping[str, Outcome], results: Mapping[str, Any]
) -> Handoff:
    """`failures` are by agent. The kind is one that they all share, else "error"."""
    kinds = {_kind(outcome) for outcome in failures.values()}
    kind: Any = kinds.pop() if len(kinds) == 1 else "error"
    errors = {agent: outcome.error or "" for agent, outcome in failures.items()}
    return Handoff(path, kind, task, errors, results, _NEXT_ACTIONS[kind])


def handoff_of_criticism(path: str, task: str, agent: str, criticism: str, result: Any) -> Handoff:
    next_action = _NEXT_ACTIONS["verification"]
    return Handoff(path, "verification", task, {agent: criticism}, result, next_action)


def _kind(outcome: Outcome) -> str:
    if (outcome.error or "").startswith(TIMED_OUT):
        return "timeout"
    return "unavailable" if outcome.severity is Severity.FATAL else "error"


class Escalation:
    def __init__(self, tape: Tape) -> None:
        self.sinks: dict[Step, Sink] = {}  # A step's serves all that runs inside it.
        self._tape = tape
        self._count = 0

    async def __call__(self, call: Call, handoff: Handoff) -> None:
        handoff = replace(handoff, task=call.execution.redact(handoff.task))
        kept = replace(
            handoff,
            task=without_middle(handoff.task, _KEPT_CHARACTERS),
            partial_results=self._tape.journal.values.preview(handoff.partial_results, 2000),
        )
        call.execution.emit(Escalated(call.path, call.index, kept))
        self._count += 1
        level = logging.WARNING if self._count <= _MOST_WARNINGS else logging.INFO
        log.log(level, "%s", _for_the_log(str(handoff), f'"{handoff.path}" needs a person.'))
        own = (self.sinks.get(around.step) for around in call.and_around())
        sink = next(filter(None, own), _default_sink)
        # A sink may page someone, which a trial run or an old failure is no reason for.
        if sink is None or call.execution.sample or self._tape.replay:
            return
        if error := await _deliver(call, sink, handoff):
            call.execution.emit(SinkFailed(call.path, call.index, error))
            log.log(level, "The escalation sink failed. %s", _for_the_log(error))


async def _deliver(call: Call, sink: Sink, handoff: Handoff) -> str | None:
    """What went wrong, if anything did."""
    deadline = asyncio.timeout(SINK_SECONDS)
    try:
        with call.off_the_clock():
            async with deadline:
                in_thread = not inspect.iscoroutinefunction(sink)
                await replace(call, parent=None).run_function(partial(sink, handoff), in_thread)
    except (Exception, SystemExit) as error:
        late = f"It did not return within {SINK_SECONDS} s."
        return late if deadline.expired() else call.execution.redact(summary_of(error))
    return None


def _for_the_log(text: str, without_data: str = "") -> str:
    return printable(without_data if saves_no_data() else shorten(" ".join(text.split()), 1000))
