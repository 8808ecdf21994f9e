"""`approval:` waits for a person."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

from agentic_nb.effects.asking import ask, new_gate_id, rejection
from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.for_each import outcome_for_all
from agentic_nb.errors import Invalid, suggest
from agentic_nb.events.status import SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Gate, Outcome
from agentic_nb.guard.approvals import Approvals, without_items
from agentic_nb.spec.definition import ApprovalAction
from agentic_nb.spec.outputs import Output, faults, outputs_of
from agentic_nb.spec.value_types import TYPES, type_of, with_article


class ApprovalRunner(Runner):
    holds_slot = False
    applies_own_timeout = True

    def __init__(self, action: ApprovalAction, approvals: Approvals) -> None:
        self._action = action
        self._approvals = approvals

    async def run(self, call: Call) -> Outcome:
        gate, answer = await ask(
            call,
            self._approvals,
            partial(self._gate, call),
            partial(_edited, call.step.outputs),
            call.step.timeout,
        )
        if answer is None:
            path = without_items(call.item_path)
            remedy = f"To approve it, pass --approve {path} or set AGENTIC_APPROVE={path}."
            return Outcome(WAITING, error=f'Nobody is here to answer "{gate.question}" {remedy}')
        decision = answer.decision
        if not decision.approved:
            return rejection(decision)
        return Outcome(SUCCEEDED, answer.content, answer.content, decision=decision)

    def _gate(self, call: Call) -> Gate:
        content = call.read_inputs()
        outputs_of(call.step.outputs, content)
        return Gate(
            id=new_gate_id(),
            path=call.item_path,
            question=call.execution.redact(self._action.question(call)),
            content=content,
            editable=self._action.editable,
            deadline=call.step.timeout and time.time() + call.step.timeout,
        )

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        if condition is None:  # Nobody can tell whether it is needed, so ask.
            return None
        passed = outcome_for_all(call, _pass_through) if call.step.for_each else _pass_through(call)
        return Outcome(SKIPPED, passed.result, passed.outputs, reason="no approval was needed")


def _pass_through(call: Call) -> Outcome:
    content = call.read_inputs()
    return Outcome(SUCCEEDED, content, content)


def _edited(declared: Mapping[str, Output], gate: Gate, edits: Mapping[str, Any]) -> dict[str, Any]:
    if edits and not gate.editable:
        raise Invalid("This gate is not editable.", "Give its step `editable: true`.")
    for name, value in edits.items():
        if name not in gate.content:
            raise Invalid(f'This gate shows no "{name}".', suggest(name, gate.content))
        kind = type_of(gate.content[name])
        if name not in declared and kind in TYPES and not TYPES[kind](value):
            raise Invalid(f'"{name}" must stay {with_article(kind)}.')
    content = {**gate.content, **edits}
    for name in edits:
        if isinstance(gate.content[name], float) and type(edits[name]) is int:
            content[name] = float(edits[name])
    if found := faults(declared, content):
        raise Invalid(f"{'; '.join(found)}.")
    return content
