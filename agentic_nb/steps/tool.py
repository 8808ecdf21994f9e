"""`tool:` calls one tool with the step's inputs."""

import contextlib
import json
import os
from pathlib import PurePath
from typing import Any

from pydantic import TypeAdapter

from agentic_nb.effects.asking import Halted, rejection
from agentic_nb.effects.reports import report_replayed
from agentic_nb.effects.tape import REDACTED, SHARED_CONTEXT
from agentic_nb.effects.tool_door import Declined, ToolDoor, Use
from agentic_nb.engine.call import Call, Runner
from agentic_nb.events.kinds import ToolCalled
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Step, ToolAction
from agentic_nb.spec.document import Source
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.spec.text import map_text, to_json
from agentic_nb.spec.value_types import type_of
from agentic_nb.steps.provenance import model_behind
from agentic_nb.steps.python import OWN_CODE_BELOW, is_ours
from agentic_nb.store.digests import Opaque, digest_each, plain_bytes
from agentic_nb.store.packing import HOLDS_A_SECRET
from agentic_nb.store.values import loss_of, withheld
from agentic_nb.tools.declaration import GRAVE

_ANYTHING: TypeAdapter[Any] = TypeAdapter(Any)


class ToolRunner(Runner):
    def __init__(self, step: Step, action: ToolAction, source: Source, door: ToolDoor) -> None:
        self._action = action
        self._door = door
        self._tool = door.find(action.tool, source)
        if self._tool:
            self._tool.check_names(step.input_names)

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        if self._tool and self._tool.traits.has_side_effects:
            return f"{self._tool.name}, which has side effects"
        is_own = self._action.tool in self._door.journal.functions and not is_ours(
            self._action.tool
        )
        return OWN_CODE_BELOW if is_own and is_below and not step.cache else None

    async def run(self, call: Call) -> Outcome:
        name, inputs = self._action.tool, call.read_inputs()
        try:
            if name in SHARED_CONTEXT:
                return await call.execution.journal.once(call, name, inputs, self._use)
            return await self._on_tape(call, name, inputs)
        except Halted as halted:
            return halted.outcome

    async def _on_tape(self, call: Call, name: str, inputs: dict[str, Any]) -> Outcome:
        tape = self._door.tape
        question = tape.ask(call, "tool", {"tool": name, "arguments": await _spelt(call, inputs)})
        if recorded := await tape.recorded(question, _ANYTHING):
            result, decision = recorded
            event = ToolCalled(
                call.path, call.index, name, inputs, False, None, result, 0, decision
            )
            report_replayed(call, event)
            outputs = outputs_of(call.step.outputs, result)
            outcome = Outcome(SUCCEEDED, result, outputs, decision=decision)
        else:
            await tape.go_live(call)
            outcome = await tape.journal.once(call, name, inputs, self._use)
        if outcome.status is SUCCEEDED:
            if packing := tape.journal.pack(outcome):
                await packing
            if outcome.packed and not isinstance(outcome.decision, list):
                tape.answer(question, _shareable(call, outcome), outcome.decision)
        return outcome

    async def _use(self, call: Call, inputs: dict[str, Any], key: str) -> Outcome:
        tool = self._tool or await self._door.fetch(call, self._action.tool)
        is_guarded = tool.traits.risk in GRAVE and not self._action.unattended
        origin = model_behind(call) if is_guarded else None
        why_ask = origin and f', with what a model wrote in step "{origin}"'
        try:
            use = Use(inputs, False, why_ask, key, what=key)
            result, decision = await self._door.call(call, tool, use)
        except Declined as declined:
            return rejection(declined.decision)
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result), decision=decision)


def _shareable(call: Call, outcome: Outcome) -> Any:
    """The store keeps no result with a secret in it. A replay can do with the mark in its place."""
    packed = outcome.packed[0]
    if loss_of(packed) == HOLDS_A_SECRET:
        with contextlib.suppress(TypeError, ValueError):
            if (data := json.loads(json.dumps(outcome.result))) == outcome.result:
                return withheld(REDACTED, map_text(data, call.execution.redact))
    return packed


async def _spelt(call: Call, inputs: dict[str, Any]) -> str:
    """A line for each argument. What is large or not plain data goes by its digest."""
    lines = []
    for name, value in inputs.items():
        if isinstance(value, str | PurePath) or plain_bytes(value) is not None:
            text = str(value) if isinstance(value, str | PurePath) else to_json(value)
        else:
            try:
                [content] = (await digest_each({name: value}, False, call.batch)).values()
            except Opaque:
                content = os.urandom(8).hex()  # No other call is the same.
            text = f"a {type(value).__name__} with the digest {content}"
        lines.append(f"{name} ({type_of(value)}): {text}")
    return "\n".join(lines)
