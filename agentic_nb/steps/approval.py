"""`approval:` waits for a person."""

import time
from collections.abc import Collection
from functools import partial

from agentic_nb.effects.asking import Asker, new_gate_id, rejection
from agentic_nb.effects.deciding import Deciding
from agentic_nb.effects.tape import Tape
from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.for_each import outcome_for_all
from agentic_nb.events.status import SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Gate, Outcome
from agentic_nb.spec.definition import ApprovalAction, Step
from agentic_nb.spec.edits import edited
from agentic_nb.spec.outputs import outputs_of


class ApprovalRunner(Runner):
    holds_slot = False
    applies_own_timeout = True

    def __init__(self, action: ApprovalAction, asker: Asker, tape: Tape) -> None:
        self._action = action
        self._asker = asker
        self._tape = tape

    def harm_in_sample(self, step: Step, is_below: bool) -> str | None:
        return "a gate"

    def columns(self, step: Step) -> Collection[str]:
        return step.input_names

    async def run(self, call: Call) -> Outcome:
        make_gate, apply_edits = partial(self._gate, call), partial(edited, call.step.outputs)
        gate, answer = await Deciding(
            self._asker, self._tape, call, make_gate, apply_edits
        ).decide()
        if answer is None:
            return Outcome(WAITING, error=self._asker.plea(gate))
        decision = answer.decision
        if not decision.approved:
            return rejection(decision)
        return Outcome(SUCCEEDED, answer.content, answer.content, decision=decision)

    def _gate(self, call: Call) -> Gate:
        content = call.read_inputs()
        outputs_of(call.step.outputs, content)
        assert call.execution.definition
        return Gate(
            id=new_gate_id(),
            path=call.item_path,
            question=call.execution.redact(self._action.question(call)),
            content=content,
            editable=self._action.editable,
            deadline=call.step.timeout and time.time() + call.step.timeout,
            choices=call.execution.definition.choices_above(call.step),
        )

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        if condition is None:  # Nobody can tell whether it is needed, so ask.
            return None
        passed = (
            outcome_for_all(self, call, _pass_through)
            if call.step.for_each
            else _pass_through(call)
        )
        return Outcome(SKIPPED, passed.result, passed.outputs, reason="no approval was needed")


def _pass_through(call: Call) -> Outcome:
    content = call.read_inputs()
    return Outcome(SUCCEEDED, content, content)
