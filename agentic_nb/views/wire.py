"""What the kernel and the canvas say to each other. The TypeScript types are generated from it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agentic_nb.events.status import Status


class _Wire(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, json_schema_serialization_defaults_required=True
    )


class Box(_Wire):
    path: str
    x: int
    y: int
    width: int
    height: int
    inner: "Layout | None"  # An opened child workflow, which fills the bottom of the box.


class Edge(_Wire):
    source: str
    target: str
    segments: list[int]


class Layout(_Wire):
    width: int
    height: int
    boxes: list[Box]
    segments: list[str]
    edges: list[Edge]


class StepView(_Wire):
    path: str
    name: str
    status: Status
    kind: str
    note: str
    time: str
    pace: str
    done: float | None
    failed: float | None
    start: float | None  # Seconds into the run.
    end: float | None
    has_child: bool
    starts_open: bool


class InputView(_Wire):
    name: str
    origin: str
    preview: str


class RunView(_Wire):
    id: str
    name: str
    status: Status
    is_active: bool
    seconds: float
    summary: str
    notices: list[str]
    inputs: list[InputView]


class Cell(_Wire):
    text: str
    is_cut: bool


class CellAddress(_Wire):
    row: int = Field(ge=0)
    column: int = Field(ge=0)


class Place(_Wire):
    """Part of a value. `inside` leads to a cell of it, a cell of that cell, and so on."""

    value: str
    inside: list[CellAddress] = Field(default_factory=list)
    offset: int = Field(default=0, ge=0)
    words: str = Field(default="", max_length=200)  # Only a table's rows that have them all.


class Page(_Wire):
    place: Place
    label: str
    kind: Literal["text", "table", "image"]
    total: int  # Characters or rows.
    size: int
    text: str = ""
    columns: list[str] = Field(default_factory=list)
    rows: list[list[Cell]] = Field(default_factory=list)
    positions: list[int] = Field(default_factory=list)  # Of the rows, if `words` chose them.


class Section(_Wire):
    title: str
    pages: list[Page]
    lists_items: bool = False


class Detail(_Wire):
    path: str  # Empty for the run itself.
    item: int | None
    items: int
    description: str
    sections: list[Section]


class GateField(_Wire):
    page: Page
    draft: str | None  # The text to edit, if it can be edited.
    grid: dict[str, list[str]] | None  # If its cells can be: the choices, for columns with some.


class CellEdit(_Wire):
    table: str
    row: int = Field(ge=0)
    column: str
    text: str


class GateView(_Wire):
    id: str
    key: str  # The same when a resume asks this again, of the same content.
    path: str
    question: str
    editable: bool
    deadline: float | None
    replaces: str | None
    tool: str
    fields: list[GateField]
    earlier: list[CellEdit]


class Refusal(_Wire):
    gate: str
    message: str


class File(_Wire):
    request: str
    name: str
    text: str


class Update(_Wire):
    """The kernel's one message. What is None has not changed."""

    number: int
    is_complete: bool
    run: RunView
    steps: list[StepView]
    layout: Layout | None
    gate_ids: list[str]
    new_gates: list[GateView]
    detail: Detail | None
    critical_path: list[str] | None
    pages: list[Page]
    refusals: list[Refusal]
    files: list[File]


class Look(_Wire):
    """What the person is looking at."""

    type: Literal["look"]
    selected: str | None = None
    item: int | None = Field(default=None, ge=0)
    opened: dict[str, int] = Field(default_factory=dict)
    timeline: bool = False
    needs_everything: bool = False


class Fetch(_Wire):
    type: Literal["fetch"]
    place: Place


class Export(_Wire):
    type: Literal["export"]
    request: str
    format: Literal["svg", "mermaid"]


class Cancel(_Wire):
    type: Literal["cancel"]


class Stranded(_Wire):
    """The run has ended, but the page never got its saved output."""

    type: Literal["stranded"]


class Decide(_Wire):
    type: Literal["decide"]
    gate: str
    approved: bool
    comment: str
    edits: dict[str, str]
    cells: list[CellEdit] = Field(default_factory=list)
    for_the_rest: bool = False


Request = Annotated[Look | Fetch | Export | Cancel | Stranded | Decide, Field(discriminator="type")]


class Scene(_Wire):
    """The graph with some child workflows opened."""

    opened: dict[str, int]
    layout: Layout
    steps: list[StepView]  # Those that it is the first to show.


class Frozen(_Wire):
    """A finished run, for a canvas that has no kernel to ask."""

    first: Update
    scenes: list[Scene]
    details: list[Detail]
    pages: list[Page]  # Beyond the details' own.


class Protocol(_Wire):
    """The root of the generated types."""

    update: Update
    request: Request
    frozen: Frozen
