"""`workflow:` runs another workflow as a child, on the same event stream."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.sampling import stopped_before
from agentic_nb.events.status import FAILED, REJECTED, SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.spec.assignments import CRITICISM, Signature
from agentic_nb.spec.definition import Step, WorkflowAction
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.spec.outputs import outputs_of


class WorkflowRunner(Runner):
    def __init__(
        self, action: WorkflowAction, runners: Mapping[str, Runner], redact: Redactor
    ) -> None:
        self._action = action
        self._child = action.child
        self._signature = Signature.of_workflow(action.child)
        self._runners = runners
        self._redact = redact
        # A child that may wait at a gate borrows the slot only while it has work to do.
        self.holds_slot = not any(action.child.gates())

    def columns(self, step: Step) -> Collection[str]:
        return step.outputs or self._child.outputs or [step.name]

    async def run(self, call: Call) -> Outcome:
        child = self._child
        inputs, _ = bind_inputs(child.name, child.inputs, self._given(call))
        if secrets := child.secrets_among(inputs):
            self._redact.add(secrets)
        shared = self._shared(call) if self._action.shared else None
        outcome = await Executor.inside(call, child, self._runners, inputs, shared).run()
        if outcome.status is not SUCCEEDED:
            has_any = any(value is not None for value in outcome.result.values())
            salvage = outcome.outputs if has_any else None
            return replace(outcome, result=None, outputs=None, salvage=salvage, ends_sample=False)
        if outcome.ends_sample:
            return stopped_before(f"a step of {child.name}")
        outcome.outputs = outputs_of(call.step.outputs, outcome.result)
        return outcome

    def _given(self, call: Call) -> Mapping[str, Any]:
        inputs, assignment = call.read_inputs(), self._action.assignment
        if call.feedback and (assignment or CRITICISM in self._child.inputs):
            inputs[CRITICISM] = call.feedback.criticism
        if assignment is None:
            return inputs
        return self._signature.arguments(assignment, call, inputs, call.is_correction)

    def _shared(self, call: Call) -> dict[str, Outcome]:
        sibling = self._action.shares or ""
        done = call.steps[sibling].inner
        done = (done[call.index] if done and call.index is not None else done) or {}
        return {
            name: replace(done[name], key=None, reason=f'shared with "{sibling}"')
            for name in self._action.shared & done.keys()
            if done[name].status in (SUCCEEDED, FAILED, REJECTED)
        }
