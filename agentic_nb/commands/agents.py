"""`list agents`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentic_nb.agents.descriptions import first_paragraph
from agentic_nb.agents.functions import find_agent_function
from agentic_nb.commands.listing import Listing
from agentic_nb.commands.skimming import skim
from agentic_nb.errors import Invalid
from agentic_nb.runtime.agents import SHIPPED, Entry, entries, persona_text
from agentic_nb.spec.actions import TIER_0_TOOLS
from agentic_nb.spec.document import Source
from agentic_nb.spec.text import shorten
from agentic_nb.tools.registry import built_in


@dataclass(frozen=True, slots=True)
class AgentEntry:
    name: str
    kind: str
    origin: str
    description: str

    @property
    def cells(self) -> tuple[str, ...]:
        return self.name, self.kind, self.origin, shorten(self.description, 80)


def list_agents(namespace: Mapping[str, Any]) -> Listing[AgentEntry]:
    here = Source("", namespace)
    found: dict[str, Entry] = {}
    for entry in entries(here):
        found.setdefault(entry.name, entry)
    listing = Listing(
        AgentEntry(name, entry.kind, entry.origin, first_paragraph(_about(entry, here)))
        for name, entry in found.items()
    )
    for name, tool in TIER_0_TOOLS.items():
        listing.append(AgentEntry(name, "tool", SHIPPED, first_paragraph(built_in(tool).__doc__)))
    return listing


def _about(entry: Entry, here: Source) -> str:
    try:
        if isinstance(entry.found, str):
            return find_agent_function(entry.found, here).description
        if entry.kind == "persona":
            return persona_text(entry, here)
    except Invalid as fault:
        return f"It can't be used. A step that names it {fault}"
    data = skim(entry.found if isinstance(entry.found, Path) else entry.name)
    return str(data.get("description") or "")
