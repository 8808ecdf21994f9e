"""Runs one notebook to its end, or to where it stops, and writes it either way."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any, TypeVar

from agentic_nb.commands.headless.execution import Execution, Progress
from agentic_nb.commands.headless.files import read_notebook, refuse_overwriting
from agentic_nb.commands.headless.job import (
    BRIEF,
    OUR_METADATA,
    Brief,
    NotebookJob,
    NotebookRun,
)
from agentic_nb.commands.headless.kernel import started_kernel
from agentic_nb.errors import suggest
from agentic_nb.events.status import FAILED, SUCCEEDED, WAITING
from agentic_nb.store.files import make_writable

T = TypeVar("T")


async def stopping_on_cancel(work: Callable[[asyncio.Event], Awaitable[T]]) -> T:
    """A cancellation only asks the work to stop, so that it can tidy up and say how it ended."""
    stop = asyncio.Event()
    task = asyncio.ensure_future(work(stop))
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError:
            stop.set()
    return task.result()


async def run_notebook(job: NotebookJob, progress: Progress, stop: asyncio.Event) -> NotebookRun:
    started, output = time.monotonic(), _output_of(job)
    make_writable(output)
    kernel, noted = _glance(job.source)
    names = [*noted.get("withheld", ()), *job.inputs]
    brief = Brief(str(output.absolute()), names, job.approve, job.resume, job.detail)
    variables = _variables(job) | {BRIEF: str(brief)}
    if job.resume and noted.get("is_picture"):
        variables["AGENTIC_RECORD"] = "picture"
    async with started_kernel(kernel, variables) as manager:
        execution = Execution(job, output, progress, "AGENTIC_RECORD" in variables)
        status = FAILED
        try:
            status, error, invalid = await execution.run(manager, stop)
        finally:
            progress.show_active("")
            output = execution.save(status)
    if status in (SUCCEEDED, WAITING):
        for name in set(job.approve) - execution.gates:
            progress.tell(
                f'No workflow that ran has a gate "{name}". {suggest(name, execution.gates)}'
            )
    hide = execution.scrubber.data
    seconds, runs, values = time.monotonic() - started, execution.runs, execution.values
    return NotebookRun(output, status, hide(error), invalid, seconds, hide(runs), hide(values))


def _output_of(job: NotebookJob) -> Path:
    replay = job.replay or os.environ.get("AGENTIC_REPLAY")
    output = job.output or Path(f"{job.source.stem}.{'replay' if replay else 'out'}.ipynb")
    refuse_overwriting(replay, output)
    return output


def _glance(source: Path) -> tuple[str, dict[str, Any]]:
    """Its kernel, and what we noted when it last ran, without the imports that reading it takes."""
    try:
        metadata = json.loads(source.read_text(encoding="utf-8-sig"))["metadata"]
        kernel = str(metadata.get("kernelspec", {}).get("name", "python3"))
        return kernel, dict(metadata.get(OUR_METADATA, {}))
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        read_notebook(source)
        return "python3", {}


def _variables(job: NotebookJob) -> dict[str, str]:
    """They hold also where the notebook never loads our extension."""
    approved = ",".join(filter(None, [*job.approve, os.getenv("AGENTIC_APPROVE")]))
    variables = {
        "AGENTIC_APPROVE": approved,
        "AGENTIC_CACHE": job.cache and "1",
        "AGENTIC_REPLAY": job.replay and Path(job.replay).expanduser().absolute(),
        "AGENTIC_LIVE_ON_MISS": job.live_on_miss and "1",
    }
    return {name: str(value) for name, value in variables.items() if value}
