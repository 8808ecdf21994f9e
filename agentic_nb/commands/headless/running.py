"""Runs one notebook to its end, or to where it stops, and writes it either way."""

import asyncio
import json
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, TypeVar

from agentic_nb.commands.headless.files import (
    make_writable,
    read_notebook,
    refuse_overwriting,
    write_notebook,
)
from agentic_nb.commands.headless.job import (
    BRIEF,
    OUR_METADATA,
    Brief,
    NotebookJob,
    NotebookRun,
)
from agentic_nb.commands.headless.kernel import started_kernel
from agentic_nb.commands.headless.parameters import Parameters, as_code, inject
from agentic_nb.commands.headless.scrubbing import Scrubber
from agentic_nb.errors import Problem, WorkflowError, suggest
from agentic_nb.events.status import CANCELLED, FAILED, SUCCEEDED, WAITING, Status

T = TypeVar("T")

_SECONDS_BETWEEN_SAVES = 5
_PAPERMILLS_BANNER = "papermill-error-cell-tag"


class Progress(Protocol):
    def tell(self, text: str) -> None: ...

    def show_active(self, text: str) -> None:
        """What is running now, in place of what was."""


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
    kernel, earlier_names = _glance(job.source)
    brief = Brief(str(output.absolute()), [*earlier_names, *job.inputs], job.resume, job.detail)
    async with started_kernel(kernel, _variables(job) | {BRIEF: str(brief)}) as manager:
        execution = _Execution(job, output, progress)
        try:
            status, error, invalid = await execution.run(manager, stop)
        finally:
            progress.show_active("")
            execution.save(is_final=True)
    if status in (SUCCEEDED, WAITING):
        for name in set(job.approve) - execution.gates:
            progress.tell(
                f'No workflow that ran has a gate "{name}". {suggest(name, execution.gates)}'
            )
    hide = execution.scrubber.data
    seconds, runs, values = time.monotonic() - started, execution.runs, execution.values
    return NotebookRun(output, status, hide(error), invalid, seconds, hide(runs), hide(values))


class _Execution:
    def __init__(self, job: NotebookJob, output: Path, progress: Progress) -> None:
        self.runs: list[Mapping[str, Any]] = []
        self.gates: set[str] = set()
        self._output = output
        self._progress = progress
        self._notebook = read_notebook(job.source)
        self._ids = {run: name for name, run in job.resume}
        self._last_status = FAILED  # Of the runs that did not succeed.
        self._last_saved = time.monotonic()
        parameters = Parameters(self._notebook, job.source.name)
        self.values = parameters.converted(job.inputs)
        self._secrets = parameters.secret_among(self.values)
        if job.resume:
            _require(self._notebook.metadata.get(OUR_METADATA, {}).get("withheld", ()), job)
        if job.replay:
            from agentic_nb.store.record_files import some_records_in

            some_records_in(Path(job.replay).expanduser())
        self.scrubber = Scrubber(self.values[name] for name in self._secrets)
        _clear(self._notebook)
        self._injected = inject(self._notebook) if self.values else None

    async def run(self, manager: Any, stop: asyncio.Event) -> tuple[Status, str | None, bool]:
        """How it ended, why, and whether that was for something invalid."""
        from agentic_nb.commands.headless.client import CellFailed, Client

        client = Client(self._notebook, manager, self._hear)
        try:
            await client.connect()
            for index, cell in enumerate(self._notebook.cells):
                if stop.is_set():
                    return CANCELLED, "The notebook was stopped before its last cell.", False
                if self._injected and cell is self._injected:
                    cell.source = as_code(self.values)
                await client.execute(cell, index, stop)
                if time.monotonic() > self._last_saved + _SECONDS_BETWEEN_SAVES:
                    self.save(is_final=False)
        except CellFailed as failure:
            if stop.is_set():
                return CANCELLED, f"The notebook was stopped. {failure}", False
            if failure.is_clean_exit:
                return SUCCEEDED, None, False
            status = self._last_status if failure.kind in ("RunFailed", "RunWaiting") else FAILED
            return status, str(failure), failure.kind in ("WorkflowError", "StoreError")
        except RuntimeError as error:  # The kernel never got ready.
            return FAILED, f"{error}.", False
        finally:
            client.close()
        return SUCCEEDED, None, False

    def save(self, is_final: bool) -> None:
        """Until the end, any parameter may yet turn out to be secret."""
        withheld = self._secrets if is_final else set(self.values)
        if self._injected:
            self._injected.source = as_code(self.values, withheld)
        runs = [[name, run] for run, name in self._ids.items()]
        self._notebook.metadata[OUR_METADATA] = {"runs": runs, "withheld": sorted(withheld)}
        self.scrubber.clean(self._notebook)
        write_notebook(self._notebook, self._output)
        self._last_saved = time.monotonic()

    def _hear(self, news: Mapping[str, Any]) -> None:
        for name in self.values.keys() & set(news.get("secrets", ())) - self._secrets:
            self._secrets.add(name)
            self.scrubber.add(self.values[name])
        if begun := news.get("begun"):
            self._ids[begun["id"]] = begun["name"]
            self.gates.update(begun["gates"])
        for line in news.get("lines", ()):
            self._progress.tell(line)
        if "active" in news:
            self._progress.show_active(news["active"])
        if ended := news.get("ended"):
            self.runs.append(ended)
            if ended["status"] != SUCCEEDED:
                self._last_status = Status(ended["status"])


def _output_of(job: NotebookJob) -> Path:
    replay = job.replay or os.environ.get("AGENTIC_REPLAY")
    output = job.output or Path(f"{job.source.stem}.{'replay' if replay else 'out'}.ipynb")
    refuse_overwriting(replay, output)
    return output


def _glance(source: Path) -> tuple[str, list[str]]:
    """Its kernel and its withheld parameters, without the imports that reading it takes."""
    try:
        metadata = json.loads(source.read_bytes())["metadata"]
        withheld = metadata.get(OUR_METADATA, {}).get("withheld", ())
        return str(metadata.get("kernelspec", {}).get("name", "python3")), list(withheld)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        read_notebook(source)
        return "python3", []


def _variables(job: NotebookJob) -> dict[str, str]:
    variables = {
        "AGENTIC_APPROVE": job.approve
        and ",".join([*job.approve, os.getenv("AGENTIC_APPROVE", "")]),
        "AGENTIC_CACHE": job.cache and "1",
        "AGENTIC_REPLAY": job.replay and Path(job.replay).expanduser().absolute(),
        "AGENTIC_LIVE_ON_MISS": job.live_on_miss and "1",
    }
    return {name: str(value) for name, value in variables.items() if value}


def _require(withheld: list[str], job: NotebookJob) -> None:
    if missing := [name for name in withheld if name not in job.inputs]:
        message = f"these parameters were not saved in it: {', '.join(missing)}."
        remedy = f"Give them again, as in --input {missing[0]}=VALUE."
        raise WorkflowError(Problem(message, remedy, job.source.name))


def _clear(notebook: Any) -> None:
    """Of all that an earlier execution left."""
    notebook.cells = [
        cell for cell in notebook.cells if _PAPERMILLS_BANNER not in cell.metadata.get("tags", ())
    ]
    for key in ("papermill", "widgets"):
        notebook.metadata.pop(key, None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
