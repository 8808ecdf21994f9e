"""Every tool call passes here, whether a step or a model asks for it."""

import asyncio
from collections.abc import Mapping
from time import perf_counter
from typing import Any, NamedTuple

from agentic_nb.effects.asking import Halted
from agentic_nb.effects.consent import Consent
from agentic_nb.effects.tape import Tape
from agentic_nb.engine.call import Call
from agentic_nb.engine.failures import summary_of
from agentic_nb.engine.sampling import stopped_before
from agentic_nb.errors import Forbidden, Invalid
from agentic_nb.events.kinds import ToolBegun, ToolCalled
from agentic_nb.events.values import Decision
from agentic_nb.guard.fence import fence_for_run
from agentic_nb.guard.redaction import Redactor
from agentic_nb.guard.sanitizer import Sanitizer
from agentic_nb.guard.tool_policy import ToolPolicy, ToolRequest
from agentic_nb.settings.loading import Settings
from agentic_nb.spec.document import Source
from agentic_nb.spec.text import to_text, without_middle
from agentic_nb.tools.mcp_servers import McpServers
from agentic_nb.tools.registry import BUILT_IN, built_in, find_tool, is_mcp, refuse_misspelt
from agentic_nb.tools.tool import FunctionTool, Tool
from agentic_nb.tools.workspace import Workspace

_KEPT_CHARACTERS = 20_000
_DONE = "This run has already made the same call, before it was changed."
_IN_DOUBT = (
    "It was called before the run stopped, and may have taken effect, but there is no result of it "
    "to go on with."
)
_EFFECTS = {
    "write": "writes",
    "delete": "deletes",
    "network": "uses the network",
    "post": "sends data over the network",
    "code": "runs code",
    "external": "runs on an MCP server",
}


class Declined(Exception):
    def __init__(self, decision: Decision) -> None:
        super().__init__(f"The call was {decision}")
        self.decision = decision


class Use(NamedTuple):
    arguments: Mapping[str, Any]
    by_model: bool
    why_ask: str | None  # Why a person should see the call, unless a policy says otherwise.
    key: str  # The same for this call after a resume.
    what: str  # The same for any call of this tool with these arguments.


class Done(NamedTuple):
    result: Any
    decision: Decision | None


class ToolDoor:
    def __init__(
        self,
        settings: Settings,
        consent: Consent,
        redact: Redactor,
        sanitizer: Sanitizer,
        tape: Tape,
    ) -> None:
        self.tape = tape
        self.journal = tape.journal
        self._sanitizer = sanitizer
        self._values = settings.values
        self._consent = consent
        self._redact = redact
        self._policy = ToolPolicy(settings.values)
        refuse_misspelt(settings.values.tools_deny + settings.values.tools_ask)
        self._fence = fence_for_run(settings.values)
        self._servers = McpServers(settings)
        self._context: dict[str, Any] = {}

    def find(self, name: str, source: Source) -> FunctionTool | None:
        """Before a run starts. None for an MCP tool, which only its server can describe."""
        if self._policy.by_name(name) == "deny":
            remedy = "Remove it from the step, or from that setting."
            raise Invalid(f"uses {name}, which AGENTIC_TOOLS_DENY forbids.", remedy, near=name)
        if not is_mcp(name):
            tool = find_tool(name, source)
            if name not in BUILT_IN or tool.function is not built_in(name):
                self.journal.functions[name] = tool.function
            return tool
        if "*" in name:
            remedy = "List each tool, so that a reader sees what the step may do."
            raise Invalid(f'uses the pattern "{name}".', remedy, near=name)
        if not self.tape.is_offline:
            self._redact.add(self._servers.check(name.partition("/")[0]))
        return None

    async def fetch(self, call: Call, name: str) -> Tool:
        with call.off_the_clock():
            return await self._servers.tool(name)

    async def call(self, call: Call, tool: Tool, use: Use) -> Done:
        event = ToolCalled(call.path, call.index, tool.name, use.arguments, use.by_model)
        started, by_model = None, use.by_model
        try:
            if call.execution.sample and tool.traits.has_side_effects:
                raise Halted(stopped_before(f"{tool.name}, which has side effects"))
            arguments = event.arguments = tool.check(use.arguments)
            event.decision = await self._get_leave(call, tool, use._replace(arguments=arguments))
            workspace = Workspace(
                call,
                self._values,
                self._fence,
                self._context,
                self._redact.surely,
                self._sanitizer,
                by_model,
            )
            if tool.traits.has_side_effects:
                call.execution.emit(ToolBegun(call.path, call.index, use.key, use.what))
                self.journal.commit()
            started = perf_counter()
            result = await tool.call(arguments, workspace)
        except BaseException as error:
            is_cancelled = isinstance(error, asyncio.CancelledError)
            event.error = "It was cancelled." if is_cancelled else self._redact(summary_of(error))
            event.was_refused = isinstance(error, Forbidden | Declined | Halted)
            event.key = use.key if started and isinstance(error, Exception) else None
            raise
        else:
            event.result = self._in_brief(result) if by_model else result
            return Done(result, event.decision)
        finally:
            event.seconds = perf_counter() - started if started else 0
            call.execution.emit(event)

    async def close(self) -> None:
        await self._servers.close()

    def _in_brief(self, result: Any) -> str:
        """Nothing else holds on to what a model fetched, and a batch could fetch gigabytes."""
        return without_middle(self._redact(to_text(result)), _KEPT_CHARACTERS)

    async def _get_leave(self, call: Call, tool: Tool, use: Use) -> Decision | None:
        risk, past, (arguments, by_model, why, key, what) = tool.traits.risk, self.journal.past, use
        wants_person = why is not None or tool.traits.requires_approval
        request = ToolRequest(tool.name, arguments, risk, call.item_path, by_model, wants_person)
        needs_person = self._policy.needs_person(request)
        if repeat := past and past.side_effects.repeat(call.item_path, key, what, not by_model):
            question = f"Call {tool.name} again? {_DONE if repeat.is_certain else _IN_DOUBT}"
            remedy = "" if by_model else "To go on without the call, give its step `when: false`."
            occasion = f"{key}{repeat.tries}"
            decision = await self._consent.ask(call, question, arguments, remedy, "", occasion)
        elif needs_person:
            effect = f", which {_EFFECTS[risk]}" if risk in _EFFECTS else ""
            question = (
                f"{'Let the model call' if by_model else 'Call'} {tool.name}{effect}{why or ''}?"
            )
            remedy = f"To let it run with nobody there, set AGENTIC_TOOLS_ALLOW={tool.name}"
            if why and not by_model:
                remedy += ", put an approval step before it, or give the step `unattended: true`"
            decision = await self._consent.ask(
                call, question, arguments, f"{remedy}.", tool.name, key
            )
        else:
            return None
        if not decision.approved:
            raise Declined(decision)
        return decision
