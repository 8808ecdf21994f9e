"""`list tools`: each tool with its risk, and when it asks a person."""

import asyncio
from dataclasses import dataclass

from agentic_nb.commands.listing import Listing
from agentic_nb.errors import Invalid, StepFailure
from agentic_nb.guard.redaction import Redactor
from agentic_nb.guard.tool_policy import ToolPolicy
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.document import Source
from agentic_nb.spec.text import shorten
from agentic_nb.tools.declaration import DECLARED, GRAVE, HARMLESS, Traits
from agentic_nb.tools.mcp_servers import McpServers
from agentic_nb.tools.registry import BUILT_IN, entry_points, find_tool


@dataclass(frozen=True, slots=True)
class ToolEntry:
    name: str
    risk: str
    approval: str
    parameters: list[str]
    description: str

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.risk, self.approval, shorten(self.description, 100)


async def list_tools(probe: bool) -> Listing[ToolEntry]:
    """MCP servers are programs, so they are started only if `probe` is set."""
    settings = load_settings()
    policy, servers = ToolPolicy(settings.values), McpServers(settings)

    def entry(name: str, traits: Traits, parameters: list[str], description: str) -> ToolEntry:
        summary = " ".join(description.partition("\n\n")[0].split())
        return ToolEntry(name, traits.risk, _approval(name, traits, policy), parameters, summary)

    async def of_server(server: str) -> list[ToolEntry]:
        about, redact = "An MCP server. To list its tools, add --probe.", Redactor()
        try:
            redact.add_keys(servers.check(server))
            if probe:
                tools = (await servers.tools(server)).values()
                return [
                    entry(t.name, t.traits, [*t.schema.get("properties", ())], t.description)
                    for t in tools
                ]
        except (Invalid, StepFailure) as error:
            about = redact(str(error))
        return [entry(f"{server}/…", Traits("external"), [], about)]

    listing: Listing[ToolEntry] = Listing()
    for name in dict.fromkeys([*DECLARED, *BUILT_IN, *entry_points()]):
        try:
            tool = find_tool(name, Source("", {}))
            listing.append(entry(name, tool.traits, tool.parameters, tool.description))
        except Invalid as fault:
            listing.append(ToolEntry(name, "unknown", "can't be used", [], f"A step that {fault}"))
    try:
        for found in await asyncio.gather(*map(of_server, settings.values.mcp_servers)):
            listing += found
    finally:
        await servers.close()
    return listing


def _approval(name: str, traits: Traits, policy: ToolPolicy) -> str:
    ruling = policy.by_name(name)
    if ruling == "deny":
        return "denied"
    if ruling == "ask" or (traits.requires_approval and ruling is None):
        return "always asks"
    if ruling == "allow" or traits.risk in HARMLESS:
        return "never asks"
    return "asks for a model or its words" if traits.risk in GRAVE else "asks for a model"
