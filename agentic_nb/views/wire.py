"""What the kernel and the canvas say to each other. The TypeScript types are generated from it."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agentic_nb.events.status import Status


class _Wire(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, json_schema_serialization_defaults_required=True
    )


class Box(_Wire):
    name: str
    x: int
    y: int


class Edge(_Wire):
    source: str
    target: str
    segments: list[int]


class Layout(_Wire):
    width: int
    height: int
    box_width: int
    box_height: int
    boxes: list[Box]
    segments: list[str]
    edges: list[Edge]


class StepView(_Wire):
    name: str
    status: Status
    kind: str
    note: str
    time: str
    progress: float | None


class GateField(_Wire):
    name: str
    text: str
    editable: bool


class GateView(_Wire):
    id: str
    path: str
    question: str
    fields: list[GateField]


class Update(_Wire):
    type: Literal["update"] = "update"
    name: str
    status: Status
    summary: str
    notice: str
    steps: list[StepView]
    gates: list[GateView]


class Refusal(_Wire):
    type: Literal["refusal"] = "refusal"
    gate: str
    message: str


class Sync(_Wire):
    type: Literal["sync"]


class Cancel(_Wire):
    type: Literal["cancel"]


class Decide(_Wire):
    type: Literal["decide"]
    gate: str
    approved: bool
    comment: str
    edits: dict[str, str]


FromCanvas = Annotated[Sync | Cancel | Decide, Field(discriminator="type")]


class Protocol(_Wire):
    """The root of the generated types."""

    layout: Layout
    to_canvas: Update | Refusal
    from_canvas: FromCanvas
