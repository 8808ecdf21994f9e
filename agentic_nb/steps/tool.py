"""`tool:` calls one tool with the step's inputs."""

from collections.abc import Awaitable
from typing import Any

from agentic_nb.effects.asking import Halted, rejection
from agentic_nb.effects.tool_door import Declined, ToolDoor, Use
from agentic_nb.engine.call import Call, Runner
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Step, ToolAction
from agentic_nb.spec.document import Source
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.steps.provenance import model_behind
from agentic_nb.steps.python import OWN_CODE_BELOW
from agentic_nb.tools.declaration import GRAVE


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
        is_own = self._action.tool in self._door.journal.functions
        return OWN_CODE_BELOW if is_own and is_below and not step.cache else None

    def run(self, call: Call) -> Awaitable[Outcome]:
        return call.execution.journal.once(call, self._action.tool, call.read_inputs(), self._use)

    async def _use(self, call: Call, inputs: dict[str, Any], key: str) -> Outcome:
        tool = self._tool or await self._door.fetch(call, self._action.tool)
        is_guarded = tool.traits.risk in GRAVE and not self._action.unattended
        origin = model_behind(call) if is_guarded else None
        why_ask = origin and f', with what a model wrote in step "{origin}"'
        try:
            use = Use(inputs, False, why_ask, key, what=key)
            result, decision = await self._door.call(call, tool, use)
        except Halted as halted:
            return halted.outcome
        except Declined as declined:
            return rejection(declined.decision)
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result), decision=decision)
