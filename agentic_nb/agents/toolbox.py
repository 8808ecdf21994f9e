"""The tools that one step offers its model, and what the model hears back from them."""

import asyncio
import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic import TypeAdapter

from agentic_nb.effects.asking import Halted
from agentic_nb.effects.journal import ALWAYS_RUNS
from agentic_nb.effects.replay import EARLIER
from agentic_nb.effects.replies import Turn
from agentic_nb.effects.reports import report_replayed
from agentic_nb.effects.screening import Screen
from agentic_nb.effects.tape import SHARED_CONTEXT
from agentic_nb.effects.tool_door import ToolDoor, Use
from agentic_nb.engine.call import Call
from agentic_nb.engine.failures import summary_of
from agentic_nb.errors import Forbidden, Invalid, StepFailure
from agentic_nb.events.kinds import ToolCalled
from agentic_nb.models.messages import ToolCall, ToolResult, ToolResults, ToolSpec
from agentic_nb.spec.attachments import as_words
from agentic_nb.spec.document import Source
from agentic_nb.spec.text import shorten, to_json, without_middle
from agentic_nb.store.digests import digest
from agentic_nb.tools.declaration import HARMLESS
from agentic_nb.tools.tool import Tool

RESULT_CHARACTERS = 50_000
CALLS_IN_A_TURN = 32

_TEXT_AND_FLAG = TypeAdapter(tuple[str, bool])
_MARGIN = 20_000  # Screened with the rest and then cut, so that no secret is cut in half first.


class Toolbox:
    def __init__(
        self, names: Sequence[str], source: Source, door: ToolDoor, screen: Screen
    ) -> None:
        self._door = door
        self._screen = screen
        self._names = {_spelt_for_providers(name): name for name in names}
        if len(self._names) < len(names):
            raise Invalid("lists two tools that a model couldn't tell apart.", "Rename one.")
        found = {alias: door.find(name, source) for alias, name in self._names.items()}
        self._tools: dict[str, Tool] = {alias: tool for alias, tool in found.items() if tool}
        # Made now, so that a tool that no model could call stops the run before it starts.
        self._specs = {alias: _spec(alias, tool) for alias, tool in self._tools.items()}
        # Only the user's own count by more than their name: a replay has no server to ask.
        own = door.journal.functions
        self.outline = "\n".join(
            to_json(self._specs[alias]) if name in own else name
            for alias, name in self._names.items()
        )

    async def specs(self, call: Call) -> tuple[ToolSpec, ...]:
        for alias in self._names.keys() - self._specs.keys():
            tool = self._tools[alias] = await self._door.fetch(call, self._names[alias])
            await self._screen(call, tool.description, f"the description of {tool.name}")
            self._specs[alias] = _spec(alias, tool)
        return tuple(self._specs[alias] for alias in self._names)

    async def answer(self, call: Call, asked: Sequence[ToolCall], turn: Turn) -> ToolResults:
        """Runs one turn's calls side by side. All of them end before any failure is raised."""
        attempts = (self._answer(call, each, n, turn) for n, each in enumerate(asked))
        results = await asyncio.gather(*attempts, return_exceptions=True)
        for result in results:
            if isinstance(result, BaseException):
                raise result
        return ToolResults(tuple(r for r in results if isinstance(r, ToolResult)))

    async def _answer(self, call: Call, asked: ToolCall, number: int, turn: Turn) -> ToolResult:
        tape, name = self._door.tape, self._shown(asked)
        if name in SHARED_CONTEXT:
            text, is_error = await self._result(call, asked, number, turn)
            return ToolResult(asked.id, text or "(nothing)", is_error)
        parts = {"tool": name, "arguments": asked.arguments, EARLIER: f"{turn.on_tape} {number}"}
        question = tape.ask(call, "tool", parts)
        if recorded := await tape.recorded(question, _TEXT_AND_FLAG):
            text, is_error = recorded.value
            text = await self._readable(call, text, f"the result of {name}", is_cut=True)
            event = ToolCalled(call.path, call.index, name, _as_given(asked), True)
            event.error, event.result = (text, None) if is_error else (None, text)
            report_replayed(call, event)
        else:
            await tape.go_live(call)
            text, is_error = await self._result(call, asked, number, turn)
        await tape.answer_with(question, [call.execution.redact(text), is_error])
        return ToolResult(asked.id, text or "(nothing)", is_error)

    async def _result(
        self, call: Call, asked: ToolCall, number: int, turn: Turn
    ) -> tuple[str, bool]:
        journal, name = self._door.journal, self._shown(asked)
        key = digest((turn.in_store, number, asked.arguments, journal.code_keys.get(name, name)))
        if name != ALWAYS_RUNS and (kept := journal.take(call, key)):
            (text, is_error), _ = await journal.unpack(kept)
            return await self._readable(call, text, f"the result of {name}", is_cut=True), is_error
        text, is_error = await self._try(call, asked, number, key)
        text = await self._readable(call, text, f"the result of {name}")
        await journal.keep(call, key, [text, is_error])
        return text, is_error

    async def _try(self, call: Call, asked: ToolCall, number: int, key: str) -> tuple[str, bool]:
        try:
            return as_words(await self._run(call, asked, number, key)), False
        except Halted:
            raise
        except KeyboardInterrupt:  # Leaving a task, this and SystemExit would kill the kernel.
            call.execution.cancel_run()
            raise asyncio.CancelledError from None
        except (Exception, SystemExit) as error:
            return f"Error: {summary_of(error)}", True

    async def _run(self, call: Call, asked: ToolCall, number: int, key: str) -> Any:
        try:
            if asked.name not in self._names:
                listed = ", ".join(self._names) or "none"
                raise Forbidden(f"This step does not list that tool. Its tools are: {listed}.")
            if number >= CALLS_IN_A_TURN:
                raise StepFailure(f"One turn can make {CALLS_IN_A_TURN} calls at most.")
            arguments = _parsed(asked.arguments)
        except StepFailure as error:
            given = _as_given(asked)
            event = ToolCalled(call.path, call.index, self._shown(asked), given, True, str(error))
            event.was_refused = isinstance(error, Forbidden)
            call.execution.emit(event)
            raise
        tool = self._tools[asked.name]
        why_ask = None if tool.traits.risk in HARMLESS else ""
        what = digest((tool.name, json.dumps(arguments, sort_keys=True)))
        return (await self._door.call(call, tool, Use(arguments, True, why_ask, key, what))).result

    async def _readable(self, call: Call, text: str, source: str, is_cut: bool = False) -> str:
        length, half = len(text), RESULT_CHARACTERS // 2 + _MARGIN
        if length > 2 * half:
            text = f"{text[:half]}\n{text[-half:]}"
        left_out = length - len(text)
        try:
            text = await self._screen(call, text, source)
        except Forbidden as error:
            return f"Error: {error}"
        return text if is_cut else without_middle(text, RESULT_CHARACTERS, left_out)

    def _shown(self, asked: ToolCall) -> str:
        return self._names.get(asked.name) or shorten(asked.name, 100)


def _spelt_for_providers(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[-64:]


def _spec(alias: str, tool: Tool) -> ToolSpec:
    return ToolSpec(alias, tool.description, tool.schema)


def _as_given(asked: ToolCall) -> dict[str, Any]:
    try:
        return _parsed(asked.arguments)
    except StepFailure:
        return {"arguments": asked.arguments}


def _parsed(arguments: str) -> dict[str, Any]:
    try:
        parsed = json.loads(arguments.strip() or "{}")
    except (ValueError, RecursionError) as error:
        raise StepFailure(f"The arguments are not JSON: {error}.") from None
    if not isinstance(parsed, dict):
        raise StepFailure("The arguments must be one JSON object.")
    return parsed
