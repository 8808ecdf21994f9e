"""Scores: of one run by its rubric, or of a workflow over a table of cases."""

from typing import Annotated, Any, Literal

from pydantic import Field
from typing_extensions import TypedDict

from agentic_nb.server import intake, stored
from agentic_nb.server.pool.orders import Work
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routes.agents import Model
from agentic_nb.server.routing import Body, Request, route
from agentic_nb.server.shapes import UsageData

Share = Annotated[float, Field(ge=0, le=1)]


class EvaluationData(TypedDict):
    """As `agentic-nb eval --json` prints it."""

    id: str
    status: Literal["succeeded", "failed"]
    breaches: list[str]
    notices: list[str]
    summary: list[dict[str, Any]]
    cases: list[dict[str, Any]]
    usage: UsageData


ScorerType = Literal["exact", "contains", "overlap", "numeric", "classification", "judge"]


class Scorer(Body):
    """A function is code, so a request can't name one."""

    type: ScorerType
    name: str | None = None
    output: str | None = None
    expected: str | None = None
    ignore_case: bool | None = None
    allow_blank: bool | None = None
    tolerance: float | None = None
    relative: float | None = None
    rubric: str | None = None


class Changes(Body):
    model: Model | None = None
    inputs: dict[str, Any] | None = None


class Grading(Body):
    judge: Model | None = None


class NewEvaluation(Grading):
    workflow: str
    dataset: str | list[dict[str, Any]] = Field(description="One of /datasets, or the cases.")
    expected: str | dict[str, str] | None = None
    columns: dict[str, str] | None = None
    inputs: dict[str, Any] | None = None
    scorers: list[ScorerType | Scorer] | None = None
    variants: dict[str, Changes] | None = Field(None, max_length=20)
    repeats: int | None = Field(None, ge=1, le=100)
    sample: int | None = Field(None, ge=1, le=2**31)
    budget: float | None = Field(None, ge=0, allow_inf_nan=False, description="In dollars.")
    concurrency: int | None = Field(None, ge=1, le=1000)
    rubric: bool | None = None
    cache: bool | None = None
    approve: list[str] | None = Field(None, description="Gates, for every case.")
    min_score: Share | None = None
    min_case_score: Share | None = None
    min_grade: Literal["A", "B", "C", "D"] | None = None


@route("POST /runs/{run}/evaluation", "execute")
async def grade_run(request: Request, run: str, body: Grading) -> EvaluationData:
    """Grades a run by its workflow's `evaluation` block. Asking again costs nothing."""
    overlay = request.service.overlay()
    summary = overlay(await request.service.in_thread(stored.summary_of, run))
    if summary.status not in ("succeeded", "failed"):
        raise refusal(409, f"The run {run} is {summary.status}.", "Grade it when it has ended.")
    work = Work(kind="grade", target=run, options=body.model_dump())
    graded: EvaluationData = await request.service.ask(work, request.trace)
    return graded


@route("POST /evaluations", "execute")
async def evaluate(request: Request, body: NewEvaluation) -> EvaluationData:
    """Scores a workflow over cases. Their run is stored, but the scores are only in this answer."""

    def checked() -> Work:
        definition = intake.workflow_named(body.workflow).definition
        for inputs in (body.inputs, *(each.inputs for each in (body.variants or {}).values())):
            intake.check_inputs(definition, inputs or {})
        cases = body.dataset
        intake.screen({} if isinstance(cases, str) else {"dataset": cases})
        return Work(
            kind="evaluation",
            target=body.workflow,
            dataset=str(intake.dataset_file(cases)) if isinstance(cases, str) else cases,
            options=body.model_dump(exclude={"workflow", "dataset"}, exclude_none=True),
        )

    work = await request.service.in_thread(checked)
    scored: EvaluationData = await request.service.ask(work, request.trace)
    return scored
