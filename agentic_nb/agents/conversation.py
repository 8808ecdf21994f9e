"""Asks a model until its reply fits the declared outputs, a bounded number of times."""

import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from agentic_nb.agents.briefing import repair_request
from agentic_nb.errors import StepFailure
from agentic_nb.models.messages import Prompt, Reply, Request
from agentic_nb.spec.outputs import Output, faults

REPAIRS = 2
_OBJECT_START = re.compile(r'\{\s*"')

Send = Callable[[Request], Awaitable[Reply]]


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


_decoder = json.JSONDecoder(strict=False, parse_constant=_refuse_constant)


async def ask_for_text(send: Send, request: Request) -> Reply:
    reply = _complete(await send(request))
    if not reply.text.strip():
        raise StepFailure(f"The reply of {reply.model} was empty.")
    return reply


async def ask_for_outputs(
    send: Send, request: Request, declared: Mapping[str, Output]
) -> tuple[dict[str, Any], Reply]:
    for _ in range(REPAIRS + 1):
        reply = _complete(await send(request))
        fields = _json_object(reply.text, declared)
        found = ["it is not one JSON object"] if fields is None else faults(declared, fields)
        if fields is not None and not found:
            return {name: fields[name] for name in declared}, reply
        if reply.text.strip():  # Providers refuse an empty turn, so then we just ask again.
            turns = (*request.turns, reply, Prompt(repair_request(found, declared)))
            request = replace(request, turns=turns)
    raise StepFailure(
        f"The reply of {reply.model} still didn't fit the outputs after {REPAIRS} repairs: "
        f"{'; '.join(found)}. Simplify `outputs`, or use a stronger model. It replied: {reply.text}"
    )


def _complete(reply: Reply) -> Reply:
    if reply.stop == "truncated":
        raise StepFailure(
            f"The reply of {reply.model} was cut off at its token limit. "
            "Raise `params: {max_tokens: …}`, or ask for less."
        )
    if reply.stop == "refused":
        raise StepFailure(f"{reply.model} refused. {reply.text}".strip())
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
