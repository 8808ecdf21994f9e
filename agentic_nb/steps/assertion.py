"""`assert:` fails when its condition doesn't hold."""

from agentic_nb.engine.call import Call, Runner
from agentic_nb.errors import StepFailure
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.definition import AssertAction


class AssertRunner(Runner):
    def __init__(self, action: AssertAction) -> None:
        self._action = action

    async def run(self, call: Call) -> Outcome:
        if not self._action.condition(call):
            raise StepFailure(self._action.message(call))
        return Outcome(SUCCEEDED, True, {})
