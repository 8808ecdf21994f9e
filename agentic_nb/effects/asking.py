"""Puts a question to a person, and waits for an answer to exactly what was shown."""

import asyncio
import hashlib
import json
import os
from collections.abc import Callable
from dataclasses import replace

from agentic_nb.engine.call import Call
from agentic_nb.errors import Severity
from agentic_nb.events.kinds import GateClosed, GateOpened
from agentic_nb.events.status import REJECTED, WAITING
from agentic_nb.events.values import Decision, Gate, Outcome
from agentic_nb.guard.approvals import Answer, Approvals, Content
from agentic_nb.spec.text import to_data
from agentic_nb.threads import start_in_thread


class Unanswered(Exception):
    """Something inside a step needs a person, and there is none."""

    @property
    def outcome(self) -> Outcome:
        # Every further item would be paid for, only to stop at the same place.
        return Outcome(WAITING, error=str(self), severity=Severity.FATAL)


def new_gate_id() -> str:
    return os.urandom(8).hex()


async def ask(
    call: Call,
    approvals: Approvals,
    make_gate: Callable[[], Gate],
    apply_edits: Callable[[Gate, Content], Content],
    timeout: float | None = None,
) -> tuple[Gate, Answer | None]:
    """The answer is None if there is nobody to ask."""
    gate = None
    while True:
        gate = replace(make_gate(), replaces=gate.id if gate else None)
        content = gate.content
        shown = await _hash(content)
        pending = approvals.ask(gate, apply_edits)
        waits = pending is not None and not pending.done()
        call.execution.emit(GateOpened(call.path, gate))
        decision = None
        try:
            if pending is None:
                return gate, None
            answer = await _before_timeout(pending, timeout, content)
            # Values are shared, not copied, so another branch can change one while we wait.
            if waits and answer.decision.approved and await _hash(content) != shown:
                continue
            decided = await _hash(answer.content) if answer.decision.edited else shown
            decision = replace(answer.decision, content_hash=decided)
            return gate, Answer(decision, answer.content)
        finally:
            approvals.close(gate)
            call.execution.emit(GateClosed(call.path, gate, decision))


def rejection(decision: Decision) -> Outcome:
    comment = f": {decision.comment}" if decision.comment else "."
    return Outcome(REJECTED, error=f"By {decision.by}{comment}", decision=decision)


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
