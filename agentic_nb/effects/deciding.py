"""Gets a gate's decision: from a record where that is safe, and otherwise from a person."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from agentic_nb.effects.asking import ApplyEdits, Asker, content_hash
from agentic_nb.effects.corrections import PLAIN, carried_over
from agentic_nb.effects.stand_ins import python_below
from agentic_nb.effects.tape import Question, Recorded, Tape
from agentic_nb.engine.call import Call
from agentic_nb.errors import Invalid
from agentic_nb.events.kinds import Reused
from agentic_nb.events.values import Correction, Gate
from agentic_nb.guard.approvals import Answer, Content
from agentic_nb.spec.edits import with_earlier
from agentic_nb.spec.table_edits import are_cells


@dataclass(frozen=True, slots=True)
class Deciding:
    asker: Asker
    tape: Tape
    call: Call
    make_gate: Callable[[], Gate]
    apply_edits: ApplyEdits

    async def decide(self) -> tuple[Gate, Answer | None]:
        """The answer is None if there is nobody to ask."""
        if self.tape.replay is None:
            gate, answer = await self._ask(self.make_gate)
            question = self._question(gate, gate.content_hash)
        else:
            gate = self.make_gate()
            question = self._question(gate, await content_hash(self.call, gate.content))
            gate, answer = await self._in_replay(gate, question)
        if answer:
            await self.tape.answer_with(question, dict(answer.edits), answer.decision)
        return gate, answer

    async def _in_replay(self, gate: Gate, question: Question) -> tuple[Gate, Answer | None]:
        if (recorded := await self._recorded(gate, question)) is None:
            edits = await self._surviving_edits(gate)
            return await self._ask_afresh("The record has no decision on this content.", edits)
        if reason := self._why_afresh(gate, recorded):
            return await self._ask_afresh(reason, recorded.edits)
        gate = await self.asker.announce(self.call, gate, recorded.decision)
        self.call.execution.emit(Reused(self.call.path, self.call.index, "record"))
        self.tape.stand_ins.add(self.call, replace(gate, content=recorded.content))
        return gate, recorded

    async def _recorded(self, gate: Gate, question: Question) -> Answer | None:
        found = await self.tape.look_up(question, _edits())
        try:
            if isinstance(found, Recorded) and found.decision:
                return Answer(found.decision, self.apply_edits(gate, found.value), found.value)
        except Invalid:
            pass  # The gate no longer allows these edits.
        return None

    async def _surviving_edits(self, gate: Gate) -> Content:
        """The recorded corrections to rows that are still there. The run says what was lost."""
        call, (content, edits) = self.call, await self.tape.edits_at(self.call)
        may_keep = edits and gate.editable and not call.rounds  # Each round had its own.
        kept = await carried_over(call, gate, content, edits) if may_keep else ()
        count = sum(len(edit) if are_cells(edit) else 1 for edit in edits.values())
        if lost := count - len(kept):
            reason = f"its content changed, which drops {lost:,} of its {count:,} recorded edits"
            self.tape.journal.cache.explain(call, reason)
        return with_earlier(replace(gate, earlier=kept), {})

    def _why_afresh(self, gate: Gate, recorded: Answer) -> str | None:
        is_approved = recorded.decision.approved
        if not is_approved and self.asker.is_approved_beforehand(gate):
            return "The record has it rejected."
        if not (is_approved or self.call.step.continues_on_error):
            return None
        if step := python_below(self.call):
            return f'A recorded decision is not enough for the Python step "{step}" below it.'
        if not (is_approved or self.tape.is_offline):
            return "A recorded rejection is not enough for live calls below it."
        return None

    async def _ask_afresh(self, reason: str, edits: Content) -> tuple[Gate, Answer | None]:
        """Corrected cells are offered as such. Other edits are in the content already."""
        cells = {name: edit for name, edit in edits.items() if _are_plain_cells(edit)}
        made = {name: edit for name, edit in edits.items() if name not in cells}
        earlier = [
            Correction(name, row, column, value)
            for name in cells
            for (row, column), value in cells[name].items()
        ]
        note = f"{reason} Recorded edits are filled in." if edits else reason

        def make_gate() -> Gate:
            gate = self.make_gate()
            return replace(
                gate,
                question=f"{gate.question} ({note})",
                content=self.apply_edits(gate, made),
                earlier=tuple(earlier),
                already_edited=tuple(made),
            )

        gate, answer = await self._ask(make_gate)
        if answer and answer.decision.approved:
            again = {name: answer.content[name] for name in made if name in answer.edits}
            answer = replace(answer, edits={**made, **answer.edits, **again})
        return gate, answer

    async def _ask(self, make_gate: Callable[[], Gate]) -> tuple[Gate, Answer | None]:
        return await self.asker.ask(self.call, make_gate, self.apply_edits, self.call.step.timeout)

    def _question(self, gate: Gate, shown: str) -> Question:
        return self.tape.ask(self.call, "gate", {"question": gate.question, "content": shown})


def _are_plain_cells(edit: Any) -> bool:
    if not (are_cells(edit) and edit):
        return False
    return all(isinstance(part, PLAIN) for at, value in edit.items() for part in (at[1], value))


@cache
def _edits() -> TypeAdapter[dict[str, Any]]:
    return TypeAdapter(dict[str, Any])
