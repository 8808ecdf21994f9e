"""`agent:` with a function behind it. Checks that are functions run so too."""

import inspect
from collections.abc import Awaitable, Collection
from functools import partial
from typing import Any

from agentic_nb.agents.functions import TypedFunction
from agentic_nb.engine.call import Call, Runner
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.spec.assignments import CRITICISM, Signature
from agentic_nb.spec.definition import Assignment, Step
from agentic_nb.spec.outputs import outputs_of
from agentic_nb.steps.python import OWN_CODE_BELOW, is_ours


class FunctionAgentRunner(Runner):
    def __init__(self, step: Step, name: str, assignment: Assignment, typed: TypedFunction) -> None:
        self.typed = typed
        self._name = name
        self._assignment = assignment
        self._is_check = assignment.role == "check"
        self.signature = self._signature(step.input_names)
        if assignment.role == "step":
            self.signature.check(step.input_names, assignment.task is not None)

    def _signature(self, given: Collection[str]) -> Signature:
        """A lone pydantic parameter is filled from the inputs, unless one of them has its name."""
        whole = self.typed.signature
        is_whole = self._is_check or not whole.missing(given)
        return whole if is_whole and whole.required else self.typed.spread or whole

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        return OWN_CODE_BELOW if is_below and not (self._is_check or is_ours(self._name)) else None

    def run(self, call: Call) -> Awaitable[Outcome]:
        inputs = call.read_inputs()
        if call.feedback:
            inputs[CRITICISM] = call.feedback.criticism
        signature = self._signature(inputs)
        arguments = signature.arguments(self._assignment, call, inputs, call.is_correction)
        invoke = partial(self._invoke, signature is self.typed.spread)
        return call.execution.journal.once(call, self._name, arguments, invoke)

    async def _invoke(
        self, is_spread: bool, call: Call, arguments: dict[str, Any], key: str
    ) -> Outcome:
        work = partial(self.typed.function, **self.typed.checked(arguments, is_spread))
        try:
            result = await call.run_function(work, not inspect.iscoroutinefunction(work))
        except AssertionError as error:
            if not self._is_check:
                raise
            result = str(error) or False
        result = result if self._is_check else self.typed.as_data(result)
        return Outcome(SUCCEEDED, result, outputs_of(call.step.outputs, result))
