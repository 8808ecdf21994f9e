"""`approval:` waits for a person."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.for_each import outcome_for_all
from agentic_nb.errors import Invalid, suggest
from agentic_nb.events.kinds import GateClosed, GateOpened
from agentic_nb.events.status import REJECTED, SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Decision, Gate, Outcome
from agentic_nb.guard.approvals import Answer, Approvals, without_items
from agentic_nb.spec.definition import ApprovalAction
from agentic_nb.spec.outputs import Output, faults, outputs_of
from agentic_nb.spec.value_types import TYPES, type_of, with_article


class ApprovalRunner(Runner):
    holds_slot = False

    def __init__(self, action: ApprovalAction, approvals: Approvals) -> None:
        self._action = action
        self._approvals = approvals

    async def run(self, call: Call) -> Outcome:
        question = call.execution.redact(self._action.question(call))
        content = call.step.inputs(call)
        outputs_of(call.step.outputs, content)
        gate = Gate(os.urandom(8).hex(), call.item_path, question, content, self._action.editable)
        answer = await self._ask(call, gate)
        if answer is None:
            path = without_items(gate.path)
            remedy = f"To approve it, pass --approve {path} or set AGENTIC_APPROVE={path}."
            return Outcome(WAITING, error=f'Nobody is here to answer "{question}" {remedy}')
        if not answer.decision.approved:
            return _rejection(answer.decision)
        return Outcome(SUCCEEDED, answer.content, answer.content, decision=answer.decision)

    async def _ask(self, call: Call, gate: Gate) -> Answer | None:
        pending = self._approvals.ask(gate, partial(_edited, gate, call.step.outputs))
        answer = None
        call.execution.emit(GateOpened(call.path, gate))
        try:
            answer = await pending if pending else None
            return answer
        finally:
            self._approvals.close(gate)
            call.execution.emit(GateClosed(call.path, gate, answer.decision if answer else None))

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        if condition is None:  # Nobody can tell whether it is needed, so ask.
            return None
        passed = outcome_for_all(call, _pass_through) if call.step.for_each else _pass_through(call)
        return Outcome(SKIPPED, passed.result, passed.outputs, reason="no approval was needed")

    def timed_out(self, call: Call) -> Outcome:
        return _rejection(Decision(False, "timeout", f"no answer in {call.step.timeout:g} s"))


def _pass_through(call: Call) -> Outcome:
    content = call.step.inputs(call)
    return Outcome(SUCCEEDED, content, content)


def _rejection(decision: Decision) -> Outcome:
    comment = f": {decision.comment}" if decision.comment else "."
    return Outcome(REJECTED, error=f"By {decision.by}{comment}", decision=decision)


def _edited(gate: Gate, declared: Mapping[str, Output], edits: Mapping[str, Any]) -> dict[str, Any]:
    if edits and not gate.editable:
        raise Invalid("This gate is not editable.", "Give its step `editable: true`.")
    for name, value in edits.items():
        if name not in gate.content:
            raise Invalid(f'This gate shows no "{name}".', suggest(name, gate.content))
        kind = type_of(gate.content[name]).replace("integer", "number")
        if name not in declared and kind in TYPES and not TYPES[kind](value):
            raise Invalid(f'"{name}" must stay {with_article(kind)}.')
    content = {**gate.content, **edits}
    if found := faults(declared, content):
        raise Invalid(f"{'; '.join(found)}.")
    return content
