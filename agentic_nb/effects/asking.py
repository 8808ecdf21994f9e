"""Puts a question to a person, and waits for an answer to exactly what was shown."""

import asyncio
import contextlib
import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from agentic_nb import host
from agentic_nb.effects import corrections
from agentic_nb.effects.journal import Journal
from agentic_nb.engine.call import Call
from agentic_nb.errors import Invalid, Severity
from agentic_nb.events.kinds import GateClosed, GateOpened, Kept, without_items
from agentic_nb.events.status import REJECTED, WAITING
from agentic_nb.events.values import Decision, Gate, Outcome
from agentic_nb.guard.approvals import Answer, Approvals, Content
from agentic_nb.spec.text import to_data
from agentic_nb.store.digests import digest
from agentic_nb.threads import start_in_thread

POLL_SECONDS = 0.5

ApplyEdits = Callable[[Gate, Content], Content]


class Halted(Exception):
    """Something inside a step can't go on, and the step ends so. A model never hears of it."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.error or outcome.reason)
        self.outcome = outcome


def unanswered(message: str) -> Halted:
    # Every further item would be paid for, only to stop at the same place.
    return Halted(Outcome(WAITING, error=message, severity=Severity.FATAL))


def new_gate_id() -> str:
    return os.urandom(8).hex()


def rejection(decision: Decision) -> Outcome:
    comment = f": {decision.comment}" if decision.comment else "."
    return Outcome(REJECTED, error=f"By {decision.by}{comment}", decision=decision)


class Asker:
    def __init__(self, approvals: Approvals, journal: Journal) -> None:
        self._approvals = approvals
        self._journal = journal
        self._asked: Counter[tuple[str, str]] = Counter()

    def how_to_answer(self, path: str) -> str:
        run = self._journal.values.run
        return f"`agentic-nb approve {run} '{without_items(path)}'` or `reject`, and resume it"

    def plea(self, gate: Gate) -> str:
        """What to say of an `approval:` step that nobody answered."""
        if host.served.get():
            return f'It asks "{gate.question}" To answer, POST to this run\'s /answers.'
        path, replay = without_items(gate.path), self._journal.replay
        is_stored = replay is None or replay.may_go_live
        later = f"run {self.how_to_answer(path)}, or " if is_stored else ""
        remedy = f"To approve it, {later}pass --approve {path} or set AGENTIC_APPROVE={path}."
        return f'Nobody is here to answer "{gate.question}" {remedy}'

    def is_approved_beforehand(self, gate: Gate) -> bool:
        return self._approvals.approver_of(gate) is not None

    async def announce(self, call: Call, gate: Gate, decision: Decision) -> Gate:
        """Tells of a decision that was made elsewhere. A resume won't take it for a person's."""
        gate = await self._completed(call, gate, None, "")
        call.execution.emit(GateOpened(call.path, gate))
        call.execution.emit(GateClosed(call.path, gate, decision))
        return gate

    async def ask(
        self,
        call: Call,
        make_gate: Callable[[], Gate],
        apply_edits: ApplyEdits,
        timeout: float | None = None,
        occasion: str = "",
    ) -> tuple[Gate, Answer | None]:
        """The answer is None if there is nobody to ask. `occasion` tells like questions apart."""
        gate = None
        while True:
            gate = await self._completed(call, make_gate(), gate, occasion)
            answer = await self._given_before(gate, apply_edits)
            pending = None if answer else self._approvals.ask(gate, apply_edits)
            waits = pending is not None and not pending.done()
            call.execution.emit(GateOpened(call.path, gate))
            decision = None
            try:
                if pending is not None:
                    answer = await self._wait(gate, pending, timeout, apply_edits)
                if answer is None:
                    return gate, None
                # Values are shared, not copied, so another branch can change one while we wait.
                if (
                    waits
                    and answer.decision.approved
                    and await content_hash(call, gate.content) != gate.content_hash
                ):
                    continue
                decision = await self._settled(call, gate, answer)
                return gate, replace(answer, decision=decision)
            finally:
                self._approvals.close(gate)
                call.execution.emit(GateClosed(call.path, gate, decision))

    async def _completed(self, call: Call, gate: Gate, asked: Gate | None, occasion: str) -> Gate:
        shown = await content_hash(call, gate.content)
        key = digest((gate.question, shown, call.rounds, occasion))
        self._asked[gate.path, key] += 1
        key = f"{key}{self._asked[gate.path, key]}"
        with self._journal.stopping_on_failure():
            packed = await self._journal.values.pack(dict(gate.content))
            if gate.editable and not self._journal.replay:
                gate = replace(gate, earlier=await corrections.recall(self._journal, call, gate))
        replaces = asked.id if asked else None
        return replace(gate, replaces=replaces, content_hash=shown, key=key, packed=packed)

    async def _given_before(self, gate: Gate, apply_edits: ApplyEdits) -> Answer | None:
        past = self._journal.past
        kept = past and past.decisions.get((gate.path, gate.key))
        return await self._as_answer(kept, gate, apply_edits) if kept else None

    async def _as_answer(self, kept: Kept, gate: Gate, apply_edits: ApplyEdits) -> Answer | None:
        edits, loss = await self._journal.unpack(kept)
        with contextlib.suppress(Invalid):  # The gate no longer allows these edits.
            if kept.decision and not loss:
                return Answer(kept.decision, apply_edits(gate, edits), edits)
        return None

    async def _wait(
        self, gate: Gate, pending: asyncio.Future[Answer], timeout: float | None, apply: ApplyEdits
    ) -> Answer:
        """For an answer here, or for one that another process leaves in the store."""
        try:
            async with asyncio.timeout(timeout):
                while not (await asyncio.wait([pending], timeout=POLL_SECONDS))[0]:
                    with self._journal.stopping_on_failure():
                        left = self._journal.store.answers(self._journal.values.run)
                    for kept in left:
                        is_ours = (kept.item_path, kept.key) == (gate.path, gate.key)
                        if is_ours and (answer := await self._as_answer(kept, gate, apply)):
                            return answer
                return pending.result()
        except TimeoutError:
            return Answer(Decision(False, "timeout", f"no answer in {timeout:g} s"), gate.content)

    async def _settled(self, call: Call, gate: Gate, answer: Answer) -> Decision:
        decision = answer.decision
        decided = await content_hash(call, answer.content) if decision.edited else gate.content_hash
        edited = (*gate.already_edited, *decision.edited) if decision.approved else ()
        decision = replace(
            decision,
            content_hash=decided,
            comment=call.execution.redact(decision.comment),
            edited=tuple(dict.fromkeys(edited)),
        )
        if decision.approved and gate.editable and not self._journal.replay:
            await corrections.remember(self._journal, call, gate, answer.edits)
        if decision.by != "timeout":  # A resume asks again.
            await self._journal.keep(call, gate.key, dict(answer.edits), decision=decision)
        return decision


def unedited(gate: Gate, edits: Content) -> Content:
    if edits:
        raise Invalid("This gate is not editable.", "Reject it, and say why in the comment.")
    return gate.content


async def content_hash(call: Call, content: Content) -> str:
    """Of what a person is shown. With a secret in it, a shared hash would let that be guessed."""

    def as_hash() -> str:
        text = call.execution.redact(json.dumps(to_data(content), sort_keys=True))
        return hashlib.sha256(text.encode()).hexdigest()

    return await start_in_thread(as_hash).result()  # A large table takes seconds.
