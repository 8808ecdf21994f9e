"""What a workflow or a request can name."""

import inspect
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from agentic_nb.agents.descriptions import first_paragraph
from agentic_nb.commands.agents import AgentEntry, list_agents
from agentic_nb.commands.engines import EngineEntry, list_engines
from agentic_nb.commands.models import ModelEntry, list_models
from agentic_nb.commands.tools import ToolEntry, list_tools
from agentic_nb.errors import Invalid, WorkflowError
from agentic_nb.evaluation.cases import Cases
from agentic_nb.runtime.agents import entries, persona_text
from agentic_nb.runtime.blocking import run_blocking
from agentic_nb.runtime.observing import registered_observers
from agentic_nb.server import intake
from agentic_nb.server.routing import Query, Request, route
from agentic_nb.spec.definition import Definition
from agentic_nb.spec.document import Source


@dataclass(frozen=True, slots=True)
class Persona:
    name: str
    origin: str
    text: str


@dataclass(frozen=True, slots=True)
class ObserverEntry:
    name: str
    description: str


@dataclass(frozen=True, slots=True)
class DatasetEntry:
    name: str
    bytes: int


class Sampling(Query):
    rows: int = Field(5, ge=0, le=100)
    workflow: str | None = Field(None, description="To see how it would map to this one.")


@dataclass(frozen=True, slots=True)
class Mapping:
    """Columns by input and by output, as an evaluation would choose them."""

    inputs: dict[str, str]
    expected: dict[str, str]
    problem: str | None


@dataclass(frozen=True, slots=True)
class Dataset:
    name: str
    rows: int
    columns: list[str]
    sample: list[dict[str, Any]]
    mapping: Mapping | None


@route("GET /agents")
def get_agents(request: Request) -> list[AgentEntry]:
    """The personas, functions and workflows that can be given a task."""
    return list_agents({})


@route("GET /personas")
def get_personas(request: Request) -> list[Persona]:
    """The personas, with their text."""
    here, found = Source("", {}), dict[str, Persona]()
    for entry in (each for each in entries(here) if each.kind == "persona"):
        try:
            text = persona_text(entry, here)
        except Invalid:  # /agents says why.
            continue
        found.setdefault(entry.name, Persona(entry.name, entry.origin, text))
    return list(found.values())


@route("GET /tools")
def get_tools(request: Request) -> list[ToolEntry]:
    """The tools, with their risk. No MCP server is started for this."""
    return run_blocking(list_tools(probe=False))


@route("GET /observers")
def get_observers(request: Request) -> list[ObserverEntry]:
    """The observers that a step can name, beside functions of your own."""
    loaded = ((name, load()) for name, load in registered_observers().items())
    return [
        ObserverEntry(name, first_paragraph(inspect.getdoc(each) or "")) for name, each in loaded
    ]


@route("GET /models")
def get_models(request: Request) -> list[ModelEntry]:
    """The models, with their tiers and prices. Local servers are asked for theirs."""
    return run_blocking(list_models())


@route("GET /engines")
def get_engines(request: Request) -> list[EngineEntry]:
    """The engines."""
    return list_engines()


@route("GET /datasets")
def get_datasets(request: Request) -> list[DatasetEntry]:
    """The tables in the folder `datasets`."""
    return [DatasetEntry(name, file.stat().st_size) for name, file in intake.datasets().items()]


@route("GET /datasets/{name}")
def get_dataset(request: Request, name: str, query: Sampling) -> Dataset:
    """A table's columns and first rows."""
    cases, mapping = Cases(intake.dataset_file(name), None), None
    if query.workflow is not None:
        mapping = _mapping(cases, intake.workflow_named(query.workflow).definition)
    sample = list(map(dict, cases.rows[: query.rows]))
    return Dataset(name, len(cases), cases.columns, sample, mapping)


def _mapping(cases: Cases, workflow: Definition) -> Mapping:
    secrets = [name for name, declared in workflow.inputs.items() if declared.secret]
    try:
        inputs = cases.for_inputs(workflow, {}, secrets)
        expected = cases.for_outputs(workflow.outputs, None, inputs.values())
    except WorkflowError as error:
        return Mapping({}, {}, str(error))
    return Mapping(inputs, {name or "": column for name, column in expected.items()}, None)
