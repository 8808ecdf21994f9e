"""What the API answers about runs. Its OpenAPI document describes these."""

from typing import Any

from typing_extensions import TypedDict

from agentic_nb.commands.run_data import run_data
from agentic_nb.events.status import INTERRUPTED, PENDING, Status
from agentic_nb.server import stored
from agentic_nb.server.service import Service


class UsageData(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    tokens: int
    cost: float | None


class GateData(TypedDict):
    question: str
    content: dict[str, Any]
    hash: str


class StepData(TypedDict):
    status: Status
    result: Any
    outputs: dict[str, Any] | None
    error: str | None
    reason: str | None
    seconds: float | None
    usage: UsageData


class RunData(TypedDict):
    """As `agentic-nb show --json` prints it, which has some more fields."""

    id: str
    name: str
    status: Status
    error: str | None
    placeholder: bool
    notices: list[str]
    seconds: float | None
    waiting: dict[str, GateData]
    outputs: dict[str, Any]
    steps: dict[str, StepData]
    usage: UsageData


class Accepted(TypedDict):
    id: str
    status: Status


async def detail(service: Service, run: str) -> RunData:
    overlay = service.overlay()

    def read() -> Any:
        found = stored.run_of(summary := overlay(stored.summary_of(run)))
        data, gates = run_data(found), stored.open_gates(found)
        data["waiting"] = {path: gate for path, gate in data["waiting"].items() if path in gates}
        if summary.status is INTERRUPTED:
            data["error"] = data["error"] or "Its process stopped. To go on, POST to its /resume."
        return data | ({"status": PENDING, "error": None} if summary.status is PENDING else {})

    data: RunData = await service.in_thread(read)
    data["error"] = service.refusal_of(run) or data["error"]
    return data
