"""Goes back and forth with a model, a bounded number of times: for tools, then for repairs."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from agentic_nb.agents.briefing import repair_request
from agentic_nb.effects.replies import Replies, Turn
from agentic_nb.errors import StepFailure
from agentic_nb.models.messages import Prompt, Reply, Request, ToolCall, ToolResults
from agentic_nb.spec.outputs import Output, faults

REPAIRS = 2
_OBJECT_START = re.compile(r'\{\s*"')


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(strict=False, parse_constant=_refuse_constant)


@dataclass(slots=True)
class Conversation:
    request: Request  # It grows by each reply, and by what is said back.
    replies: Replies
    use_tools: Callable[[Sequence[ToolCall], Turn], Awaitable[ToolResults]]
    max_turns: int
    _tool_turns: int = 0

    async def text(self) -> Reply:
        reply = await self._answer()
        if not reply.text.strip():
            raise self.replies.rejection(reply, f"The reply of {reply.model} was empty.")
        self.replies.accept(reply)
        return reply

    async def outputs(self, declared: Mapping[str, Output]) -> tuple[dict[str, Any], Reply]:
        for _ in range(REPAIRS + 1):
            reply = await self._answer()
            fields = _json_object(reply.text, declared)
            found = ["it is not one JSON object"] if fields is None else faults(declared, fields)
            if fields is not None and not found:
                self.replies.accept(reply)
                return {name: fields[name] for name in declared}, reply
            if reply.text.strip():  # Providers refuse an empty turn, so then we just ask again.
                self._add(reply, Prompt(repair_request(found, declared)))
        raise self.replies.rejection(
            reply,
            f"The reply of {reply.model} still didn't fit the outputs after {REPAIRS} repairs: "
            f"{'; '.join(found)}. Use a stronger model, or simplify any `outputs` of yours. "
            f"It replied: {reply.text}",
        )

    async def _answer(self) -> Reply:
        """The next reply that calls no tool."""
        while (reply := self._complete(await self.replies.ask(self.request))).tool_calls:
            self._tool_turns += 1
            if self._tool_turns >= self.max_turns:  # No turn is left to read their results.
                raise StepFailure(
                    f"{reply.model} was still calling tools in turn {self.max_turns}. "
                    "Raise `max_turns`, or give it a narrower task."
                )
            self.replies.accept(reply)
            self._add(reply, await self.use_tools(reply.tool_calls, self.replies.turn))
        return reply

    def _add(self, reply: Reply, response: Prompt | ToolResults) -> None:
        params = dict(self.request.params)
        if isinstance(response, ToolResults):
            params.pop("tool_choice", None)  # Forced on every turn, calls would never end.
        turns = (*self.request.turns, reply, response)
        self.request = replace(self.request, turns=turns, params=params)

    def _complete(self, reply: Reply) -> Reply:
        if reply.stop == "truncated":
            raise self.replies.rejection(
                reply,
                f"The reply of {reply.model} was cut off at its token limit. "
                "Raise `params: {max_tokens: …}`, or ask for less.",
            )
        if reply.stop == "refused":
            raise self.replies.rejection(reply, f"{reply.model} refused. {reply.text}".strip())
        return reply


def _json_object(text: str, declared: Mapping[str, Output]) -> dict[str, Any] | None:
    """The reply's one answer, also where a fence or a sentence surrounds it."""
    text = text.rpartition("</think>")[2] if text.lstrip().startswith("<think>") else text
    objects, position = [], 0
    while opening := _OBJECT_START.search(text, position):
        try:
            found, position = _decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            return None  # An object inside a broken one would be a guess.
        objects.append(found)
    answers = [found for found in objects if found.keys() & declared.keys()] or objects[:1]
    # Two different answers are no answer: we won't guess which was meant.
    return answers[0] if answers and all(found == answers[0] for found in answers) else None
