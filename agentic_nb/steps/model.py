"""`prompt:` and `agent:` ask a model."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from agentic_nb.agents.briefing import correction_request, default_persona, reply_format
from agentic_nb.agents.conversation import Conversation
from agentic_nb.agents.enclosures import enclose, separate_media
from agentic_nb.agents.toolbox import Toolbox
from agentic_nb.effects.asking import Halted
from agentic_nb.effects.door import Door
from agentic_nb.effects.reel import Reel
from agentic_nb.effects.replies import Replies
from agentic_nb.effects.screening import Screen
from agentic_nb.effects.spending import unpriced
from agentic_nb.effects.tape import Tape
from agentic_nb.engine.call import Call, Runner
from agentic_nb.errors import Severity, StepFailure
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.models.messages import LIMIT_NAMES, Prompt, Request
from agentic_nb.models.router import Standing
from agentic_nb.spec.assignments import task_with_inputs
from agentic_nb.spec.definition import ModelAction, Step
from agentic_nb.spec.outputs import object_schema
from agentic_nb.spec.text import to_data, to_json


class ModelRunner(Runner):
    def __init__(
        self,
        step: Step,
        action: ModelAction,
        door: Door,
        screen: Screen,
        toolbox: Toolbox,
        tape: Tape,
    ) -> None:
        self._tape = tape
        self._screen = screen
        self._toolbox = toolbox
        self._action = action
        self._door = door
        self._persona = action.persona and action.persona.text
        self._schema = object_schema(step.outputs) if step.outputs else None
        self._reply_format = f"\n\n{reply_format(step.outputs)}" if step.outputs else ""
        self._unnamed = f"tier{action.tier}" if action.tier else "the default"
        self._outline = {"outputs": to_json(self._schema), "tools": toolbox.outline}
        self._chains: dict[str | None, list[Standing]] = {}
        if not callable(action.model):
            self._chain(action.model)  # So that a missing model or key stops the run at its start.

    def require_prices(self) -> None:
        for chain in self._chains.values():
            if route := next((each.route for each in chain if each.route.is_unpriced()), None):
                raise unpriced(route)

    def columns(self, step: Step) -> Collection[str]:
        return step.outputs or [step.name]

    async def run(self, call: Call) -> Outcome:
        try:
            return await self._converse(call)
        except Halted as halted:
            return halted.outcome

    async def _converse(self, call: Call) -> Outcome:
        self._door.expect_requests()
        model = self._action.model
        named = _as_chain(model(call)) if callable(model) else model
        chain = self._chain(named)
        reel = Reel(self._tape, named or self._unnamed, self._outline)
        conversation = Conversation(
            await self._request(call, offers_tools=bool(chain and self._action.tools)),
            Replies(call, chain, self._action.wording, self._door, reel),
            partial(self._toolbox.answer, call),
            self._action.max_turns,
        )
        if not call.step.outputs:
            reply = await conversation.text()
            return Outcome(SUCCEEDED, reply.text, {}, model=reply.model)
        outputs, reply = await conversation.outputs(call.step.outputs)
        return Outcome(SUCCEEDED, outputs, outputs, model=reply.model)

    def _chain(self, named: str | None) -> list[Standing]:
        if named not in self._chains:
            is_needed = not self._tape.is_offline
            self._chains[named] = self._door.chain(named, self._action.tier) if is_needed else []
        return self._chains[named]

    async def _request(self, call: Call, offers_tools: bool) -> Request:
        action = self._action
        inputs, media = separate_media(call.read_inputs())
        listed = action.attachments(call) if action.attachments else None
        attachments = await enclose(media, listed) if media or action.attachments else ()
        task = task_with_inputs(action.task(call), inputs)
        if not task.strip():
            raise StepFailure("The prompt came out empty, so there is nothing to ask.")
        if call.feedback:
            task += f"\n\n{correction_request(call.feedback)}"
        task = await self._screen(call, task, "the prompt", action.wording)
        system = self._persona or default_persona(action.role)
        if action.system or self._persona:
            system = action.system(call) if action.system else system
            system = await self._screen(call, system, "the system prompt", action.wording)
        tools = await self._toolbox.specs(call) if offers_tools else ()
        prompt = Prompt(task + self._reply_format, attachments)
        params = _checked(action.params(call))
        placeholder = action.placeholder and partial(action.placeholder, call)
        return Request(system, (prompt,), self._schema, params, tools, placeholder)


def _as_chain(named: Any) -> str | None:
    names = named if isinstance(named, list | tuple) else [named]
    return ", ".join(str(name) for name in names if name is not None) or None


def _checked(params: Mapping[str, Any]) -> Mapping[str, Any]:
    """A budget multiplies the counts among them."""
    if not params:
        return params
    data: dict[str, Any] = to_data(params)
    for name in data.keys() & {*LIMIT_NAMES, "n"}:
        count = str(data[name]).strip().removesuffix(".0")
        if data.pop(name) is None:
            continue
        if not count.isdecimal() or int(count) < 1:
            message = f"params.{name} must be a whole number, 1 or more, but is {count}."
            raise StepFailure(message, Severity.FINAL)
        data[name] = int(count)
    return data
