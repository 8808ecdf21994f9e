"""Asks a person about what happens inside a step: a tool call, or text that was flagged."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from agentic_nb.effects.asking import Asker, new_gate_id, unanswered, unedited
from agentic_nb.engine.call import Call
from agentic_nb.events.values import Decision, Gate


class Consent:
    def __init__(self, asker: Asker) -> None:
        self._asker = asker
        # By step. One card at a time, so that "for the rest" covers the calls queued behind it.
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._allowed: defaultdict[str, dict[str, Decision]] = defaultdict(dict)
        self._suspect: set[str] = set()  # The steps and items whose model has read an injection.

    async def ask(
        self,
        call: Call,
        question: str,
        content: Mapping[str, Any],
        remedy: str,
        tool: str = "",
        occasion: str = "",
    ) -> Decision:
        """`tool` is the one that may be allowed for the rest of the step."""
        if tool and call.item_path in self._suspect:
            question, tool = f"{question} It has read what looks like a prompt injection.", ""

        question = call.execution.redact(question)

        def make_gate() -> Gate:
            return Gate(
                new_gate_id(), call.item_path, question, content, False, is_named=False, tool=tool
            )

        with call.off_the_clock():
            async with self._turns[call.path]:
                if standing := self._allowed[call.path].get(tool):
                    return standing
                _, answer = await self._asker.ask(call, make_gate, unedited, None, occasion)
        if answer is None:
            later = f"To answer, run {self._asker.how_to_answer(call.path)}."
            raise unanswered(f'Nobody is here to answer "{question}" {later} {remedy}'.rstrip())
        if tool and answer.decision.approved and answer.decision.for_the_rest:
            self._allowed[call.path][tool] = answer.decision
        return answer.decision

    def withdraw(self, call: Call) -> None:
        """Takes back every "allow for the rest" of the step. This item gets no new one."""
        self._suspect.add(call.item_path)
        self._allowed.pop(call.path, None)
