"""The workflows in the folder `workflows`, and those that we ship."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from agentic_nb.commands.workflows import Entry, list_workflows
from agentic_nb.errors import Problem, WorkflowError
from agentic_nb.runtime import library
from agentic_nb.server import intake
from agentic_nb.server.drafts import load_draft
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routing import Body, Request, route
from agentic_nb.spec.document import Source
from agentic_nb.store.files import write_whole
from agentic_nb.views.mermaid import mermaid
from agentic_nb.views.svg import graph_svg


class Text(Body):
    text: str = Field(description="The YAML.")


@dataclass(frozen=True, slots=True)
class InputData:
    type: str
    required: bool
    default: Any
    enum: list[Any] | None
    secret: bool


@dataclass(frozen=True, slots=True)
class WorkflowData:
    name: str
    origin: str
    text: str
    problems: Sequence[Problem]  # If it has any, the fields below are empty.
    description: str
    inputs: dict[str, InputData]
    outputs: list[str]


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    kind: str
    description: str
    depends_on: list[str]


@dataclass(frozen=True, slots=True)
class Graph:
    steps: list[Node]
    mermaid: str
    svg: str


@dataclass(frozen=True, slots=True)
class Verdict:
    valid: bool
    problems: Sequence[Problem]


@route("GET /workflows")
def get_workflows(request: Request) -> list[Entry]:
    """The workflows that can be run."""
    return list_workflows()


@route("GET /workflows/{name}")
def get_workflow(request: Request, name: str) -> WorkflowData:
    """A workflow's text, inputs and outputs."""
    file = intake.workflow_file(name)
    head = name, library.origin_of(file), str(library.find(file, {}).content)
    try:
        definition = intake.workflow_named(name).definition
    except WorkflowError as error:
        return WorkflowData(*head, error.problems, "", {}, [])
    inputs = {
        key: InputData(
            spec.type,
            spec.required,
            None if spec.secret else spec.default,
            [*spec.choices] or None,
            spec.secret,
        )
        for key, spec in definition.inputs.items()
    }
    return WorkflowData(*head, (), definition.description, inputs, list(definition.outputs))


@route("GET /workflows/{name}/graph")
def get_graph(request: Request, name: str) -> Graph:
    """A workflow's steps with their dependencies, and two pictures of them."""
    subject = intake.workflow_named(name).subject
    steps = subject.definition.steps.values()
    nodes = [Node(step.name, step.action.kind, step.description, [*step.needs]) for step in steps]
    return Graph(nodes, mermaid(subject), graph_svg(subject))


@route("POST /validate")
def validate(request: Request, body: Text) -> Verdict:
    """Checks a workflow's text. Nothing is imported, run or saved."""
    try:
        load_draft(Source(body.text, {}, library.own_folder() / "workflow.yaml"))
    except WorkflowError as error:
        return Verdict(False, error.problems)
    return Verdict(True, ())


@route("PUT /workflows/{name}", "write")
def save_workflow(request: Request, name: str, body: Text) -> WorkflowData:
    """Saves a valid workflow in the folder `workflows`."""
    file = _own_file(request, name)
    load_draft(Source(body.text, {}, file))
    write_whole(file, body.text)
    return get_workflow(request, name)


@route("DELETE /workflows/{name}", "write")
def delete_workflow(request: Request, name: str) -> Entry:
    """Deletes a workflow from the folder `workflows`. Its runs stay."""
    if not (file := _own_file(request, name)).is_file():
        raise refusal(404, f'The folder workflows has no "{name}".')
    file.unlink()
    return Entry(name, library.origin_of(file), "")


def _own_file(request: Request, name: str) -> Path:
    if not request.service.allows_edits:
        remedy = "A workflow is code. To allow it, start the server with --allow-edits."
        raise refusal(403, "This server doesn't save or delete workflows.", remedy)
    if not re.fullmatch(r"\w[\w.-]{0,59}", name) or name.endswith((".yaml", ".yml")):
        remedy = "Use up to 60 letters, digits, _ and -, without .yaml."
        raise refusal(400, "That is no name for a workflow.", remedy)
    found, folder = library.available().get(name), library.own_folder()
    return found if isinstance(found, Path) and found.parent == folder else folder / f"{name}.yaml"
