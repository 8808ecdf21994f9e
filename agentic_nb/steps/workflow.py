"""`workflow:` runs another workflow as a child, on the same event stream."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.executor import Executor
from agentic_nb.engine.sampling import stopped_before
from agentic_nb.events.kinds import ChildStarted
from agentic_nb.events.status import SUCCEEDED
from agentic_nb.events.values import Outcome
from agentic_nb.guard.redaction import Redactor
from agentic_nb.spec.definition import Definition, Step
from agentic_nb.spec.inputs import bind_inputs
from agentic_nb.spec.outputs import outputs_of


class WorkflowRunner(Runner):
    def __init__(self, child: Definition, runners: Mapping[str, Runner], redact: Redactor) -> None:
        self._child = child
        self._runners = runners
        self._redact = redact
        # A child that may wait at a gate borrows the slot only while it has work to do.
        self.holds_slot = not any(child.gates())

    def columns(self, step: Step) -> Collection[str]:
        return step.outputs or self._child.outputs or [step.name]

    async def run(self, call: Call) -> Outcome:
        child = self._child
        inputs, _ = bind_inputs(child.name, child.inputs, call.read_inputs())
        self._redact.add(child.secrets_among(inputs))
        call.execution.emit(ChildStarted(call.path, call.index, list(child.steps)))
        executor = Executor(child, self._runners, inputs, call.execution.for_child(), call)
        outcome = await executor.run()
        if outcome.status is not SUCCEEDED:
            return replace(outcome, result=None, outputs=None, ends_sample=False)
        if outcome.ends_sample:
            return stopped_before(f"a step of {child.name}")
        return replace(outcome, outputs=outputs_of(call.step.outputs, outcome.result))
