"""One notebook over a table of parameter sets, in several kernels at once."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from agentic_nb.commands.headless.execution import Progress
from agentic_nb.commands.headless.files import read_notebook, refuse_overwriting
from agentic_nb.commands.headless.job import NotebookJob, NotebookRun
from agentic_nb.commands.headless.parameters import Parameters
from agentic_nb.commands.headless.running import run_notebook, stopping_on_cancel
from agentic_nb.commands.listing import Listing
from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.events.status import CANCELLED, FAILED
from agentic_nb.guard.redaction import MARK
from agentic_nb.spec import frames
from agentic_nb.spec.table_files import read_table
from agentic_nb.spec.text import dollars, shorten, to_text
from agentic_nb.spec.value_types import TYPES

_ABOUT = ("row", "status", "error", "seconds", "calls", "cost", "notebook")
_MOST_JOBS = 4  # By default. Each kernel has a model's whole rate limit to itself.


@dataclass(frozen=True, slots=True)
class Trial:
    row: int
    ended: NotebookRun

    @property
    def calls(self) -> int:
        return sum(run["usage"]["calls"] for run in self.ended.runs)

    @property
    def cost(self) -> float | None:
        costs = [run["usage"]["cost"] for run in self.ended.runs]
        return None if None in costs else sum(costs)

    @property
    def outputs(self) -> dict[str, Any]:
        return {name: v for run in self.ended.runs for name, v in run["outputs"].items()}

    @property
    def cells(self) -> tuple[str, ...]:
        ended = self.ended
        return (
            str(self.row),
            shorten(_pairs(ended.parameters), 60),
            ended.status,
            f"{ended.seconds:.1f} s",
            "cost unknown" if self.cost is None else dollars(self.cost),
            shorten(ended.error or _pairs(self.outputs), 160),
        )


class Sweep(Listing[Trial]):
    def to_records(self) -> list[dict[str, Any]]:
        """A column for each parameter and output. One whose name is taken has a prefix."""
        given = dict.fromkeys(name for trial in self for name in trial.ended.parameters)
        made = dict.fromkeys(name for trial in self for name in trial.outputs)
        records = []
        for trial in self:
            ended, outputs = trial.ended, trial.outputs
            notebook = ended.notebook and str(ended.notebook)
            about = (
                trial.row,
                str(ended.status),
                ended.error,
                ended.seconds,
                trial.calls,
                trial.cost,
            )
            records.append(
                {f"inputs.{n}" if n in _ABOUT else n: ended.parameters.get(n) for n in given}
                | {f"outputs.{n}" if n in (*_ABOUT, *given) else n: outputs.get(n) for n in made}
                | dict(zip(_ABOUT, (*about, notebook), strict=True))
            )
        return records

    def to_frame(self) -> Any:
        records = self.to_records()
        return frames.new_frame({name: [each[name] for each in records] for name in records[0]})


class _Quiet:
    def tell(self, text: str) -> None:
        pass

    show_active = tell


def sweep(
    notebook: str | os.PathLike[str],
    table: Any,
    *,
    jobs: int | None = None,
    output: str | os.PathLike[str] | None = None,
    inputs: Mapping[str, Any] | None = None,
    approve: str | Sequence[str] = (),
    cache: bool | None = None,
) -> Sweep:
    """Runs the notebook for each row: of a DataFrame, a list of dicts or a table file."""
    from agentic_nb.runtime.blocking import run_blocking

    gates = approve.split(",") if isinstance(approve, str) else approve
    job = NotebookJob(Path(notebook), Path(output) if output else None, inputs or {}, gates, cache)
    return run_blocking(run_sweep(job, table, jobs, _Quiet()))


async def run_sweep(
    job: NotebookJob | None, table: Any, jobs: int | None, progress: Progress
) -> Sweep:
    if job is None:
        remedy = "Make one of a workflow with `agentic-nb run FILE.yaml -o NAME.ipynb`."
        raise WorkflowError(Problem("A sweep takes a notebook.", remedy))
    if jobs is not None and jobs < 1:
        raise WorkflowError(Problem(f"A sweep can't have {jobs} jobs.", "Give 1 or more."))
    rows = _rows(table)
    parameters = Parameters(read_notebook(job.source), job.source.name)
    names = [*job.inputs, *dict.fromkeys(name for row in rows for name in row)]
    parameters.check_names(names)
    secrets = parameters.secret_among(names)
    folder, width = _folder_of(job), len(str(len(rows) - 1))
    recordings = Path(job.replay) if job.replay and Path(job.replay).is_dir() else None
    kernels = asyncio.Semaphore(jobs or min(_MOST_JOBS, os.cpu_count() or 1))

    async def trial(number: int, stop: asyncio.Event) -> Trial:
        inputs = {**job.inputs, **{n: v for n, v in rows[number].items() if v is not None}}
        output = folder / f"{job.source.stem}-{number:0{width}}.ipynb"
        shown = {name: MARK if name in secrets else value for name, value in inputs.items()}
        async with kernels:
            if stop.is_set():
                return Trial(number, NotebookRun(None, CANCELLED, "Not started.", parameters=shown))
            try:
                own = replace(job, output=output, inputs=inputs, detail="outputs")
                own = replace(own, replay=recordings / output.name) if recordings else own
                ended = await run_notebook(own, _Quiet(), stop)
            except WorkflowError as error:
                ended = NotebookRun(None, FAILED, str(error), True, parameters=shown)
        progress.tell(f"Row {number} of {len(rows):,}: {ended.status}")
        return Trial(number, ended)

    async def all_trials(stop: asyncio.Event) -> Sweep:
        return Sweep(await asyncio.gather(*(trial(number, stop) for number in range(len(rows)))))

    return await stopping_on_cancel(all_trials)


def _folder_of(job: NotebookJob) -> Path:
    replay = job.replay or os.environ.get("AGENTIC_REPLAY")
    folder = job.output or Path(f"{job.source.stem}{'.replay' if replay else ''}.sweep")
    for recording in (Path(replay), Path(replay).parent) if replay else ():
        refuse_overwriting(recording, folder)
    return folder


def _rows(table: Any) -> list[Mapping[str, Any]]:
    try:
        if isinstance(table, str | os.PathLike):
            table = read_table(Path(table), as_text=True)  # Each parameter has its own type.
        if not TYPES["table"](table) or not len(table):
            raise Invalid("has no rows of parameters.", "Give a table with a row for each run.")
        return frames.as_list(table) if frames.is_frame(table) else list(table)
    except Invalid as fault:
        raise WorkflowError(Problem(f"The sweep's table {fault.message}", fault.remedy)) from None


def _pairs(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={shorten(to_text(value), 60)}" for name, value in values.items())
