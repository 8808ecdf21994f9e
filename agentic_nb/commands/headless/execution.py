"""A notebook while it is executed: its cells, what its kernel tells, and what is saved of it."""

import asyncio
import contextlib
import os
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Protocol

from agentic_nb.commands.headless.files import (
    read_notebook,
    write_notebook,
)
from agentic_nb.commands.headless.job import (
    OUR_METADATA,
    NotebookJob,
)
from agentic_nb.commands.headless.parameters import Parameters, as_code, inject
from agentic_nb.commands.headless.scrubbing import Scrubber
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.events.kinds import without_items
from agentic_nb.events.status import CANCELLED, FAILED, SUCCEEDED, Status

_SECONDS_BETWEEN_SAVES = 5
_PAPERMILLS_BANNER = "papermill-error-cell-tag"


class Progress(Protocol):
    def tell(self, text: str) -> None: ...

    def show_active(self, text: str) -> None:
        """What is running now, in place of what was."""


class Execution:
    def __init__(
        self, job: NotebookJob, output: Path, progress: Progress, is_picture: bool
    ) -> None:
        from agentic_nb.settings.loading import load_settings

        self._is_picture = is_picture or load_settings().values.record == "picture"
        self._not_redone = {
            run for _, run in job.resume if output.resolve() == job.source.resolve()
        }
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
        elif job.approve and not (job.resume or os.getenv("AGENTIC_REPLAY")):
            for line in _corrections_left_out(job):
                progress.tell(line)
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
                    self.save(None)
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

    def save(self, ending: Status | None) -> Path:
        """Until the end, any parameter may yet turn out to be secret."""
        withheld = self._secrets if ending and not self._is_picture else set(self.values)
        if self._injected:
            self._injected.source = as_code(self.values, withheld)
        self._notebook.metadata[OUR_METADATA] = {
            "runs": [[name, run] for run, name in self._ids.items()],
            "withheld": sorted(withheld),
            "is_picture": self._is_picture,
        }
        self.scrubber.clean(self._notebook)
        # A notebook that is resumed in place keeps its records until it has new ones.
        would_lose = self._not_redone and ending is not SUCCEEDED
        path = self._output.with_suffix(".failed.ipynb") if would_lose else self._output
        if ending or not would_lose:
            write_notebook(self._notebook, path)
        self._last_saved = time.monotonic()
        return path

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
        if amended := news.get("amended"):
            self.runs = [{**r, **amended} if r["id"] == amended["id"] else r for r in self.runs]
        if ended := news.get("ended"):
            self.runs.append(ended)
            self._not_redone.discard(ended["id"])
            if ended["status"] != SUCCEEDED:
                self._last_status = Status(ended["status"])


def _corrections_left_out(job: NotebookJob) -> Iterator[str]:
    from agentic_nb.store.record_files import records_in

    with contextlib.suppress(WorkflowError):  # This run needs none of those records.
        if not (records := records_in(job.source)):
            return
        from agentic_nb.runtime.recorded import RecordedRun

        decided = (entry for each in records for entry in RecordedRun(each).state.decisions)
        edited = {without_items(path) for path, decision in decided if decision.edited}
        for gate in sorted(edited & set(job.approve)):
            yield (
                f'{job.source.name} has corrections at "{gate}", which this run leaves out. '
                f"To keep them, add --replay {job.source}."
            )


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
