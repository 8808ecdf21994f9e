"""`list engines` and `compare-engines`."""

import argparse
import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from agentic_nb.commands.comparing import result_changes
from agentic_nb.commands.listing import Listing
from agentic_nb.engine.call import Call
from agentic_nb.errors import Problem, Severity, WorkflowError
from agentic_nb.events.status import CANCELLED, FAILED
from agentic_nb.events.values import Outcome
from agentic_nb.printing import aligned, printable
from agentic_nb.runtime.engines import NATIVE, engine_names, find_engine
from agentic_nb.runtime.live_run import LiveRun
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.preparing import prepare
from agentic_nb.runtime.workflow import Workflow, loads
from agentic_nb.spec.text import shorten
from agentic_nb.store.memory import MemoryStore
from agentic_nb.views.captions import duration
from agentic_nb.views.differences import Change, lines_of

_SHORTEST_SLEEP = 0.001
_SHOWN = 20
_WARM_UP = "steps: [{name: warm_up, assert: true}]"  # An engine's imports are not to be timed.


@dataclass(frozen=True, slots=True)
class EngineEntry:
    name: str
    description: str

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.description


def list_engines() -> Listing[EngineEntry]:
    return Listing(EngineEntry(name, _description(name)) for name in engine_names())


def _description(name: str) -> str:
    try:
        engine = find_engine(name)
    except WorkflowError as error:
        return f"(can't be used) {' '.join(str(error).split())}"
    if engine is None:
        return "Starts each step as soon as it can, on an asyncio loop."
    return (inspect.getdoc(engine) or "").partition("\n")[0]


@dataclass(frozen=True, slots=True)
class EngineComparison:
    runs: Mapping[str, LiveRun]  # By engine. The first did the work.
    changes: list[Change]

    @property
    def differs(self) -> bool:
        """In statuses, results or outputs. Time doesn't count."""
        return bool(self.changes)

    def as_data(self) -> dict[str, Any]:
        engines = {
            engine: {
                "status": run.status,
                "error": run.error,
                "seconds": run.state.seconds,
                "outputs": run.subject.data(run.outputs),
                "steps": {
                    name: {"status": step.status, "ended_after": _ended_after(run, name)}
                    for name, step in run.steps.items()
                },
            }
            for engine, run in self.runs.items()
        }
        changes = [change.as_data() for change in self.changes]
        run = self.runs[NATIVE].id
        return {"run": run, "differs": self.differs, "changes": changes, "engines": engines}

    def __repr__(self) -> str:
        return printable("\n".join(self._lines()))

    def _lines(self) -> Iterator[str]:
        a, b = self.runs.values()
        yield "The engines differ." if self.differs else "Statuses, results and outputs agree."
        yield from filter(None, [a.error and shorten(a.error, 1000)])
        for change in self.changes[:_SHOWN]:
            yield from lines_of(change.name, [change], 1)
        by_lag = sorted(
            a.steps, key=lambda n: (_ended_after(a, n) or 0) - (_ended_after(b, n) or 0)
        )
        rows = [("in all", *(f"{run.status}, {duration(run.state.seconds)}" for run in (a, b)))]
        rows += [
            (name, _end(a, name), _end(b, name)) for name in a.steps if name in by_lag[:_SHOWN]
        ]
        yield f"\n{aligned([('', *self.runs), *rows])}"


def _ended_after(run: LiveRun, step: str) -> float | None:
    ended = run.steps[step].ended
    return ended and ended - (run.state.started or ended)


def _end(run: LiveRun, step: str) -> str:
    after = _ended_after(run, step)
    return f"{run.steps[step].status}{f' at {duration(after)}' if after else ''}"


async def compare_engines(
    workflow: Workflow,
    inputs: Mapping[str, Any],
    variables: Mapping[str, Any] | None,
    arguments: argparse.Namespace,
    execute: Callable[[LiveRun], Awaitable[None]],
) -> EngineComparison:
    """The other engine orders the steps anew, but gets the work of each from the native run."""
    if (engine := arguments.engine) == NATIVE:
        raise WorkflowError(Problem("--engine names the one to compare with native.", "Omit it."))
    names = ("approve", "cache", "replay", "live_on_miss")
    options: Any = {name: getattr(arguments, name) for name in names}
    first = workflow.prepare(inputs, variables=variables, **options)
    other = Options(engine=engine)
    replayed = other | {"replay": arguments.replay}  # Which needs no key.
    second = prepare(workflow.loaded, first.inputs, None, replayed, store=MemoryStore())
    await prepare(loads(_WARM_UP).loaded, {}, None, other, store=MemoryStore()).execute()
    await execute(first)
    if first.status is CANCELLED:
        first.check()
    second.recall(partial(_as_in, first), is_observed=False)
    await second.execute()
    return EngineComparison({NATIVE: first, engine: second}, result_changes(first, second))


async def _as_in(run: LiveRun, call: Call) -> Outcome:
    """After as long as the work took, so that the times differ only by the engines."""
    step = run.steps[call.path]
    if step.status is CANCELLED:  # By the workflow's timeout, which will end this too.
        await asyncio.Event().wait()
    if step.started is None and step.outcome.severity is not Severity.FATAL:
        return Outcome(FAILED, error="It did not run on the native engine.")
    if (step.seconds or 0) > _SHORTEST_SLEEP:
        await asyncio.sleep(step.seconds or 0)
    return replace(step.outcome, packed=None, packed_salvage=None)
