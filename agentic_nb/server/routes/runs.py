"""Starting runs, alone and in batches, and looking after them."""

import contextlib
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Annotated, Any

from pydantic import Field
from typing_extensions import TypedDict

from agentic_nb.commands.runs import ago
from agentic_nb.errors import WorkflowError
from agentic_nb.events.status import CANCELLED, INTERRUPTED, PENDING, SUCCEEDED, WAITING, Status
from agentic_nb.events.values import Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.runtime.engines import engine_names
from agentic_nb.runtime.options import Options
from agentic_nb.runtime.queueing import Application, end_idle
from agentic_nb.runtime.resuming import Resumption
from agentic_nb.runtime.workflow import workflow_to_resume
from agentic_nb.server import intake, stored
from agentic_nb.server.refusals import Refusal, refusal
from agentic_nb.server.routing import Body, Query, Reply, Request, route
from agentic_nb.server.shapes import Accepted, RunData, detail
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.store import base
from agentic_nb.store.base import Summary
from agentic_nb.store.values import Values

Inputs = dict[str, Any]
Background = Annotated[bool, Field(description="Answer at once with 202, and not when it ends.")]


class Starting(Body):
    workflow: str
    datasets: dict[str, str] = Field(
        default_factory=dict, description="For inputs that are tables."
    )
    only: list[str] = Field(default_factory=list, description="These steps, and what they need.")
    sample: int | None = Field(None, ge=1, le=2**31)
    cache: bool | None = None
    engine: str | None = None
    background: Background = False

    def applications(self, each_runs_inputs: Sequence[Inputs]) -> list[Application]:
        workflow = intake.workflow_named(self.workflow)
        declared = workflow.definition.inputs
        for name in self.datasets:
            if name not in declared or declared[name].type != "table":
                raise refusal(400, f'{workflow.name} has no table "{name}" among its inputs.')
        files = {name: intake.dataset_file(dataset) for name, dataset in self.datasets.items()}
        if self.engine and self.engine not in engine_names():
            raise refusal(400, f'There is no engine "{self.engine}".', "See /engines.")
        options = Options(only=self.only, sample=self.sample, cache=self.cache, engine=self.engine)
        applications = []
        for number, inputs in enumerate(each_runs_inputs):
            with intake.about(f"inputs[{number}]" if each_runs_inputs[1:] else ""):
                intake.check_inputs(workflow.definition, inputs)
                applications.append(Application(workflow.loaded, inputs | files, options))
        return applications


class NewRun(Starting):
    inputs: Inputs = Field(default_factory=dict)


class NewBatch(Starting):
    inputs: list[Inputs] = Field(min_length=1, description="Those of each run.")


class Resuming(Body):
    inputs: Inputs = Field(default_factory=dict, description="Any to change, or to give again.")
    background: Background = False


class Filters(Query):
    workflow: str | None = None
    since: str | None = Field(None, max_length=12, description="An age, such as 7d.")

    @property
    def name(self) -> str | None:
        """A workflow is started by its file's name, and its runs have its own."""
        with contextlib.suppress(Refusal, WorkflowError):
            return self.workflow and intake.workflow_named(self.workflow).name
        return self.workflow


class Listed(Filters):
    status: Status | None = None
    limit: int = Field(20, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=2**31)


class Batch(TypedDict):
    id: str
    statuses: dict[Status, int]
    runs: list[Summary]


@dataclass(frozen=True, slots=True)
class Totals:
    runs: int
    statuses: dict[Status, int]
    workflows: dict[str, int]
    calls: int
    cost: float | None
    median_seconds: float | None


async def reply_for(request: Request, run: str, background: bool) -> Reply[Any]:
    if background:
        return Reply(Accepted(id=run, status=PENDING), 202)
    ending = (await request.service.until_ended([run])).get(run, {})
    data = await detail(request.service, run)
    data["outputs"] = ending.get("result", data["outputs"])
    return Reply(data)


@route("POST /runs", "execute", {202: Accepted})
async def start_run(request: Request, body: NewRun) -> Reply[RunData]:
    """Starts a run. It answers 200 however the run ends, so read `status`."""
    [run] = await request.service.accept(lambda: body.applications([body.inputs]), 1, request.trace)
    return await reply_for(request, run, body.background)


@route("GET /runs")
def list_runs(request: Request, query: Listed) -> list[Summary]:
    """The runs, newest first."""
    overlay = request.service.overlay()
    wanted = query.name, query.status, ago(query.since), None, query.limit, query.offset
    found = map(overlay, stored.store().runs(base.Query(*wanted)))
    return [summary for summary in found if query.status in (None, summary.status)]


@route("GET /runs/summary")
def sum_up_runs(request: Request, query: Filters) -> Totals:
    """Totals over the runs."""
    overlay = request.service.overlay()
    wanted = base.Query(query.name, since=ago(query.since), limit=sys.maxsize)
    found = list(map(overlay, stored.store().runs(wanted)))
    costs = [each.cost for each in found]
    seconds = [each.ended - each.started for each in found if each.ended]
    return Totals(
        len(found),
        Counter(each.status for each in found),
        Counter(each.workflow for each in found),
        sum(each.calls for each in found),
        None if None in costs else sum(filter(None, costs)),
        median(seconds) if seconds else None,
    )


@route("GET /runs/{run}")
async def get_run(request: Request, run: str) -> RunData:
    """A run, with its outputs and each step's result."""
    return await detail(request.service, run)


@route("GET /runs/{run}/summary")
def get_run_summary(request: Request, run: str) -> Summary:
    """A run as the list has it, which is cheap to poll."""
    return request.service.overlay()(stored.summary_of(run))


@route("POST /runs/{run}/cancel", "execute")
async def cancel_run(request: Request, run: str) -> RunData:
    """Stops a run, and keeps what has finished."""
    service = request.service
    await service.in_thread(stored.summary_of, run)
    if service.cancel(run):
        await service.until_ended([run])
    summary = await service.in_thread(stored.summary_of, run)
    if summary.status is WAITING:
        outcome = Outcome(CANCELLED, error="The run was cancelled.")
        await service.in_thread(lambda: end_idle(stored.store(), summary, outcome))
    elif summary.ended is None and summary.status is not INTERRUPTED:
        raise base.in_use(run)
    return await detail(service, run)


@route("POST /runs/{run}/resume", "execute", {202: Accepted})
async def resume_run(request: Request, run: str, body: Resuming) -> Reply[RunData]:
    """Goes on with a run, and repeats nothing that has finished."""
    service = request.service
    await service.in_thread(stored.summary_of, run)
    service.refuse_if_going(run)
    with service.pool.reserving(1):
        secrets = service.memo(run).secrets
        secrets |= await service.in_thread(_secrets_to_resume, run, body.inputs, dict(secrets))
    service.resume(run, body.inputs, request.trace)
    return await reply_for(request, run, body.background)


def _secrets_to_resume(run: str, inputs: Inputs, secrets: Inputs) -> Inputs:
    """Raises what the worker would only find out later."""
    if (summary := stored.summary_of(run)).status is SUCCEEDED:
        raise refusal(409, f"The run {run} has succeeded.", "Start a new one.")
    definition = workflow_to_resume(run, {})[0].definition
    intake.check_inputs(definition, inputs)
    store, given = stored.store(), secrets | inputs
    with contextlib.ExitStack() as held:
        held.callback((resumption := Resumption(store, summary)).release)
        given |= resumption.stored_inputs(definition, Values(store, run, Redactor(), 0), given, {})
    bind_inputs(definition.name, definition.inputs, given)
    return {name: value for name, value in inputs.items() if definition.inputs[name].secret}


@route("POST /batches", "execute", {202: Batch})
async def start_batch(request: Request, body: NewBatch) -> Reply[Batch]:
    """Starts a run for each set of inputs, or else none."""
    service, count = request.service, len(body.inputs)
    runs = await service.accept(lambda: body.applications(body.inputs), count, request.trace)
    if not body.background:
        await service.until_ended(runs)
    batch = await service.in_thread(get_batch, request, runs[0][: stored.BATCH_ID_LENGTH])
    return Reply(batch, 202 if body.background else 200)


@route("GET /batches/{batch}")
def get_batch(request: Request, batch: str) -> Batch:
    """Its runs, in the order of their inputs."""
    overlay, wanted = request.service.overlay(), base.Query(id_prefix=batch, limit=sys.maxsize)
    found = stored.store().runs(wanted) if len(batch) == stored.BATCH_ID_LENGTH else []
    if not (runs := sorted(map(overlay, found), key=lambda each: each.id)):
        raise refusal(404, f'There is no batch "{batch[:40]}".')
    return Batch(id=batch, statuses=Counter(each.status for each in runs), runs=runs)
