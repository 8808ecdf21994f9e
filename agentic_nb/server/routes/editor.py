"""What only the JupyterLab extension asks. These routes exist only inside Jupyter."""

import json
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel, Field

from agentic_nb import host
from agentic_nb.commands.headless.validating import problems_by_cell
from agentic_nb.commands.workflows import Entry
from agentic_nb.errors import Problem
from agentic_nb.events.values import Gate
from agentic_nb.runtime.catalogue import AnyName
from agentic_nb.runtime.recorded import RecordedRun
from agentic_nb.runtime.run import Run
from agentic_nb.server import canvases
from agentic_nb.server.drafts import load_draft
from agentic_nb.server.refusals import ErrorBody, refusal
from agentic_nb.server.routes.gates import Answer, Answered, Approval, deliver
from agentic_nb.server.routes.workflows import WorkflowData
from agentic_nb.server.routing import Body, Request, route
from agentic_nb.spec.document import Source
from agentic_nb.store.base import Summary
from agentic_nb.store.record import Found
from agentic_nb.views import wire
from agentic_nb.views.gates import parse_cells, parse_edits

_one_check_at_a_time = threading.Lock()  # Parsing Python changes the process's warning filters.


class Cells(Body):
    cells: list[str]


class Draft(Body):
    file: str = Field(pattern=r"^(workflows/)?[^/\\\x00]+$")
    text: str


class Opening(Body):
    """One of these."""

    run: str | None = None
    record: dict[str, Any] | None = None
    draft: Draft | None = None


class Asking(Body):
    request: wire.Request | None = None  # Without one, it asks what has changed.


class Shapes(BaseModel):
    """The root of the extension's generated types."""

    opening: Opening
    answers: Answered | Approval | Entry | ErrorBody | Summary | WorkflowData


@route("POST /editor/problems")
def check_cells(request: Request, body: Cells) -> Mapping[int, Sequence[Problem]]:
    """By the position of each code cell that has any."""
    cells = [SimpleNamespace(cell_type="code", source=text, metadata={}) for text in body.cells]
    with _one_check_at_a_time:
        found = problems_by_cell(SimpleNamespace(cells=cells))
    return {number - 1: problems for number, problems in found.items()}


@route("GET /editor/starter")
def get_starter(request: Request) -> Any:
    """A notebook to begin with."""
    return json.loads(Path(__file__).with_name("starter.ipynb").read_text(encoding="utf-8"))


@route("PUT /editor/canvases/{name}")
def open_canvas(request: Request, name: str, body: Opening) -> None:
    """The front end names it."""
    folder = host.working_folder()
    if body.draft:
        source = Source(body.draft.text, AnyName(), folder / body.draft.file)
        canvas = canvases.Canvas(load_draft(source))
    elif body.record:
        found = Found.of(body.record, folder / "notebook.ipynb", "This output")
        canvas = canvases.Canvas(RecordedRun(found).subject)
    else:
        canvas = canvases.RunCanvas(body.run or "", request.service.overlay())
    canvases.keep(name, canvas)


@route("POST /editor/canvases/{name}")
def ask_canvas(request: Request, name: str, body: Asking) -> wire.Update:
    """As the kernel would answer."""
    return canvases.find(name).answer(body.request, request.service.overlay())


@route("POST /editor/canvases/{name}/decisions", "execute")
async def decide(request: Request, name: str, body: wire.Decide) -> Answered:
    """Answers the gate that a card showed, with what was typed into it."""
    canvas = canvases.find(name)
    shown = (
        canvas.run.state.gates.get(body.gate) if isinstance(canvas, canvases.RunCanvas) else None
    )
    if shown is None or not isinstance(canvas, canvases.RunCanvas):
        raise refusal(409, "That gate is no longer waiting.")

    def edits_for(run: Run, gate: Gate) -> dict[str, Any]:
        cells = parse_cells(run.subject, shown, body.cells)
        return cells | parse_edits(run.subject, shown, body.edits)

    answer = Answer(
        gate=shown.path,
        approved=body.approved,
        comment=body.comment[:10_000],
        hash=shown.content_hash,
        for_the_rest=body.for_the_rest,
    )
    answered = await deliver(request, canvas.id, answer, edits_for)
    canvas.expire()
    return answered
