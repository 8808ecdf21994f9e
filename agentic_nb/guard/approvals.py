"""Open gates and their answers. Nothing is approved unless somebody says so."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from agentic_nb.events.kinds import without_items
from agentic_nb.events.values import Decision, Gate
from agentic_nb.spec.edits import with_earlier

Content = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Answer:
    decision: Decision
    content: Content
    edits: Content = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _OpenGate:
    apply_edits: Callable[[Content], Content]
    answer: asyncio.Future[Answer]


class Approvals:
    def __init__(self, named: Mapping[str, str]) -> None:
        """`named` maps the paths of gates that were approved beforehand to who did so."""
        self._named = named
        self._open: dict[str, _OpenGate] = {}
        self.attended = False

    def ask(
        self, gate: Gate, apply_edits: Callable[[Gate, Content], Content]
    ) -> asyncio.Future[Answer] | None:
        """The answer to come, or None when there is nobody to ask."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        if by := self.approver_of(gate):
            edits = with_earlier(gate, {})
            decision = Decision(approved=True, by=by, edited=tuple(edits))
            answer.set_result(Answer(decision, apply_edits(gate, edits), edits))
        elif self.attended:
            self._open[gate.id] = _OpenGate(partial(apply_edits, gate), answer)
        else:
            return None
        return answer

    def approver_of(self, gate: Gate) -> str | None:
        by = self._named.get(gate.path) or self._named.get(without_items(gate.path))
        return by if gate.is_named else None

    def is_open(self, gate: Gate) -> bool:
        return gate.id in self._open

    def close(self, gate: Gate) -> None:
        self._open.pop(gate.id, None)

    def answer(self, gate_id: str, decision: Decision, edits: Content) -> bool:
        """Safe from any thread. False if the gate is no longer open. Bad edits raise `Invalid`."""
        if (gate := self._open.get(gate_id)) is None:
            return False
        edits = edits if decision.approved else {}
        answer = Answer(replace(decision, edited=tuple(edits)), gate.apply_edits(edits), edits)
        if self._open.pop(gate_id, None) is None:
            return False
        gate.answer.get_loop().call_soon_threadsafe(_resolve, gate.answer, answer)
        return True


def _resolve(future: asyncio.Future[Answer], answer: Answer) -> None:
    if not future.done():
        future.set_result(answer)
