"""`prompt:` and `agent:` ask a model."""

from functools import partial

from agentic_nb.agents.briefing import default_persona, reply_format, task_with_inputs
from agentic_nb.agents.conversation import ask_for_outputs, ask_for_text
from agentic_nb.effects.door import Door
from agentic_nb.engine.call import Call, Runner
from agentic_nb.errors import StepFailure
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.models.messages import Request, user_turn
from agentic_nb.models.providers import Model, choose_model
from agentic_nb.settings import Settings
from agentic_nb.spec.definition import ModelAction, Step
from agentic_nb.spec.outputs import object_schema


class ModelRunner(Runner):
    def __init__(self, step: Step, action: ModelAction, settings: Settings, door: Door) -> None:
        self._action = action
        self._settings = settings
        self._door = door
        self._schema = object_schema(step.outputs) if step.outputs else None
        self._reply_format = f"\n\n{reply_format(step.outputs)}" if step.outputs else ""
        if not callable(action.model):
            # Chosen now, so that a missing model or key stops the run before it starts.
            self._fixed_model = choose_model(settings, action.model, action.tier)

    async def run(self, call: Call) -> Outcome:
        send = partial(self._door.call_model, call, self._model(call))
        request = self._request(call)
        if not call.step.outputs:
            return Outcome(SUCCEEDED, await ask_for_text(send, request), {})
        outputs = await ask_for_outputs(send, request, call.step.outputs)
        return Outcome(SUCCEEDED, outputs, outputs)

    def _model(self, call: Call) -> Model | None:
        if callable(self._action.model):
            return choose_model(self._settings, self._action.model(call), self._action.tier)
        return self._fixed_model

    def _request(self, call: Call) -> Request:
        action = self._action
        task = task_with_inputs(action.task(call), call.read_inputs())
        if not task.strip():
            raise StepFailure("The prompt came out empty, so there is nothing to ask.")
        system = action.system(call) if action.system else default_persona(action.role)
        turns = (user_turn(task + self._reply_format),)
        return Request(system, turns, self._schema, action.params(call))
