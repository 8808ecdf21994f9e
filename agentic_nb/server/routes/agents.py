"""A goal for a team, or a message for one agent. Each becomes a workflow of one step.

The request's words go in as inputs, so they are never read as part of a workflow.
"""

import asyncio
from typing import Annotated, Any

from pydantic import Field

from agentic_nb.runtime.queueing import Application
from agentic_nb.runtime.workflow import loads
from agentic_nb.server import intake
from agentic_nb.server.refusals import refusal
from agentic_nb.server.routes.runs import Background, reply_for
from agentic_nb.server.routing import Body, Message, Reply, Request, Stream, route
from agentic_nb.server.service import Service
from agentic_nb.server.shapes import Accepted, RunData, detail

Model = Annotated[str, Field(pattern=intake.MODEL_NAME, max_length=200)]
_SECONDS_BETWEEN_SIGNS_OF_LIFE = 10


class SubtaskOrder(Body):
    task: str
    name: str | None = None
    agent: str | None = None
    fallback: list[str] | None = None
    depends_on: list[str] | None = None


class Goal(Body):
    goal: str = Field(min_length=1)
    agents: list[str] = Field(min_length=1, max_length=100)
    subtasks: list[SubtaskOrder] | None = Field(None, description="In place of a model's plan.")
    model: Model | None = None
    background: Background = False


class NewMessage(Body):
    message: str = Field(min_length=1)
    agent: str | None = None
    model: Model | None = None
    system: str | None = None
    stream: bool = True


def _application(
    name: str, step: dict[str, Any], inputs: dict[str, Any], outputs: dict[str, str]
) -> list[Application]:
    inputs = {key: value for key, value in inputs.items() if value is not None}
    step = {key: value for key, value in step.items() if value is not None}
    declared = dict.fromkeys(inputs, "any")
    workflow = loads({"name": name, "inputs": declared, "steps": [step], "outputs": outputs}, {})
    intake.screen(inputs)
    return [Application(workflow.loaded, inputs, {})]


@route("POST /goals", "execute", {202: Accepted})
async def route_goal(request: Request, body: Goal) -> Reply[RunData]:
    """Has a supervisor split a goal among agents."""

    def apply() -> list[Application]:
        intake.check_agents(body.agents)
        step = {"name": "team", "route": "${inputs.goal}", "agents": body.agents}
        subtasks = body.model_dump(exclude_none=True).get("subtasks")
        keys = {"model": body.model, "subtasks": "${inputs.subtasks}" if subtasks else None}
        outputs = {n: f"${{steps.team.outputs.{n}}}" for n in ("outcome", "results", "subtasks")}
        return _application("goal", step | keys, {"goal": body.goal, "subtasks": subtasks}, outputs)

    [run] = await request.service.accept(apply, 1, request.trace)
    return await reply_for(request, run, body.background)


@route("POST /messages", "execute")
async def send_message(request: Request, body: NewMessage) -> Reply[RunData] | Stream:
    """Sends one message to an agent or a model.

    The stream has `start`, then `text` for each piece, and `end` with the run. After `reset`, the
    pieces so far are void: the model is being asked again.
    """
    if body.agent is None and body.model is None:
        raise refusal(400, "The message is for nobody.", "Name an `agent` or a `model`.")
    pieces: asyncio.Queue[str | None] = asyncio.Queue()

    def apply() -> list[Application]:
        intake.check_agents([body.agent] if body.agent is not None else [])
        step = {"name": "reply", "prompt": "${inputs.message}", "agent": body.agent}
        step |= {"model": body.model, "system": "${inputs.system}" if body.system else None}
        inputs = {"message": body.message, "system": body.system}
        return _application("message", step, inputs, {"reply": "${steps.reply.result}"})

    on_text = pieces.put_nowait if body.stream else None
    [run] = await request.service.accept(apply, 1, request.trace, on_text)
    if body.stream:
        return _typed_out(request.service, run, pieces)
    return await reply_for(request, run, background=False)


async def _typed_out(service: Service, run: str, pieces: asyncio.Queue[str | None]) -> Stream:
    yield [Message("start", {"id": run})]
    ended = asyncio.ensure_future(service.until_ended([run]))
    ended.add_done_callback(lambda _: pieces.put_nowait(""))
    while True:
        try:
            piece = await asyncio.wait_for(pieces.get(), _SECONDS_BETWEEN_SIGNS_OF_LIFE)
        except TimeoutError:
            yield []
            continue
        if piece == "":
            break
        yield [Message("reset", {}) if piece is None else Message("text", {"text": piece})]
    yield [Message("end", await detail(service, run))]
