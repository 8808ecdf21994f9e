"""`tool:` calls one tool with the step's inputs."""

from agentic_nb.effects.asking import Unanswered, rejection
from agentic_nb.effects.tool_door import Declined, ToolDoor
from agentic_nb.engine.call import Call, Runner
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import Step, ToolAction
from agentic_nb.spec.document import Source
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.steps.provenance import model_behind
from agentic_nb.tools.declaration import GRAVE


class ToolRunner(Runner):
    def __init__(self, step: Step, action: ToolAction, source: Source, door: ToolDoor) -> None:
        self._action = action
        self._door = door
        self._tool = door.find(action.tool, source)
        if self._tool:
            self._tool.check_names(step.input_names)

    async def run(self, call: Call) -> Outcome:
        tool = self._tool or await self._door.fetch(call, self._action.tool)
        is_guarded = tool.traits.risk in GRAVE and not self._action.unattended
        origin = model_behind(call) if is_guarded else None
        why_ask = origin and f', with what a model wrote in step "{origin}"'
        try:
            result, decision = await self._door.call(call, tool, call.read_inputs(), False, why_ask)
        except Unanswered as unanswered:
            return unanswered.outcome
        except Declined as declined:
            return rejection(declined.decision)
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result), decision=decision)
