"""`approval:` waits for a person."""

import asyncio
import hashlib
import json
import os
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from agentic_nb.engine.call import Call, Runner
from agentic_nb.engine.for_each import outcome_for_all
from agentic_nb.errors import Invalid, suggest
from agentic_nb.events.kinds import GateClosed, GateOpened
from agentic_nb.events.status import REJECTED, SKIPPED, SUCCEEDED, WAITING
from agentic_nb.events.values import Decision, Gate, Outcome
from agentic_nb.guard.approvals import Answer, Approvals, Content, without_items
from agentic_nb.spec.definition import ApprovalAction
from agentic_nb.spec.outputs import Output, faults, outputs_of
from agentic_nb.spec.text import to_data
from agentic_nb.spec.value_types import TYPES, type_of, with_article
from agentic_nb.threads import start_in_thread


class ApprovalRunner(Runner):
    holds_slot = False
    applies_own_timeout = True

    def __init__(self, action: ApprovalAction, approvals: Approvals) -> None:
        self._action = action
        self._approvals = approvals

    async def run(self, call: Call) -> Outcome:
        gate, answer = await self._get_answer(call)
        if answer is None:
            path = without_items(call.item_path)
            remedy = f"To approve it, pass --approve {path} or set AGENTIC_APPROVE={path}."
            return Outcome(WAITING, error=f'Nobody is here to answer "{gate.question}" {remedy}')
        decision = answer.decision
        if not decision.approved:
            comment = f": {decision.comment}" if decision.comment else "."
            return Outcome(REJECTED, error=f"By {decision.by}{comment}", decision=decision)
        return Outcome(SUCCEEDED, answer.content, answer.content, decision=decision)

    def _gate(self, call: Call, replaces: Gate | None) -> Gate:
        content = call.read_inputs()
        outputs_of(call.step.outputs, content)
        return Gate(
            id=os.urandom(8).hex(),
            path=call.item_path,
            question=call.execution.redact(self._action.question(call)),
            content=content,
            editable=self._action.editable,
            deadline=call.step.timeout and time.time() + call.step.timeout,
            replaces=replaces.id if replaces else None,
        )

    async def _get_answer(self, call: Call) -> tuple[Gate, Answer | None]:
        gate = None
        while True:
            gate = self._gate(call, replaces=gate)
            content = gate.content
            shown = await _hash(content)
            pending = self._approvals.ask(gate, partial(_edited, gate, call.step.outputs))
            waits = pending is not None and not pending.done()
            call.execution.emit(GateOpened(call.path, gate))
            decision = None
            try:
                if pending is None:
                    return gate, None
                answer = await _before_timeout(pending, call.step.timeout, content)
                # Values are shared, not copied, so another branch can change one while we wait.
                if waits and answer.decision.approved and await _hash(content) != shown:
                    continue
                decided = await _hash(answer.content) if answer.decision.edited else shown
                decision = replace(answer.decision, content_hash=decided)
                return gate, Answer(decision, answer.content)
            finally:
                self._approvals.close(gate)
                call.execution.emit(GateClosed(call.path, gate, decision))

    def bypass(self, call: Call, condition: bool | None) -> Outcome | None:
        if condition is None:  # Nobody can tell whether it is needed, so ask.
            return None
        passed = outcome_for_all(call, _pass_through) if call.step.for_each else _pass_through(call)
        return Outcome(SKIPPED, passed.result, passed.outputs, reason="no approval was needed")


async def _hash(content: Content) -> str:
    def digest() -> str:
        return hashlib.sha256(json.dumps(to_data(content), sort_keys=True).encode()).hexdigest()

    return await start_in_thread(digest).result()  # A large table takes seconds.


async def _before_timeout(
    pending: asyncio.Future[Answer], seconds: float | None, content: Content
) -> Answer:
    try:
        async with asyncio.timeout(seconds):
            return await pending
    except TimeoutError:
        return Answer(Decision(False, "timeout", f"no answer in {seconds:g} s"), content)


def _pass_through(call: Call) -> Outcome:
    content = call.read_inputs()
    return Outcome(SUCCEEDED, content, content)


def _edited(gate: Gate, declared: Mapping[str, Output], edits: Mapping[str, Any]) -> dict[str, Any]:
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
