"""The one registry of agents: the user's own first, then packages', then those that we ship."""

import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agentic_nb.agents.declaration import AGENTS, is_agent
from agentic_nb.agents.descriptions import without_front_matter
from agentic_nb.errors import Invalid, suggest
from agentic_nb.runtime import library
from agentic_nb.spec.actions import TIER_0_TOOLS, TIER_AGENT
from agentic_nb.spec.document import Source
from agentic_nb.spec.functions import check_target
from agentic_nb.spec.table_files import read_text
from agentic_nb.tools.registry import entry_points

SHIPPED = "shipped"
_PERSONAS = Path(__file__).parent.parent / "agents" / "personas"
_REFERENCE = ("echo", "summary")


class Entry(NamedTuple):
    name: str
    origin: str
    found: str | Path | Source  # A function's name, a file, or a cell's workflow.

    @property
    def kind(self) -> str:
        if isinstance(self.found, str):
            return "function"
        is_persona = isinstance(self.found, Path) and self.found.suffix == ".md"
        return "persona" if is_persona else "workflow"


def entries(caller: Source) -> Iterator[Entry]:
    """Of several with one name, the first counts."""
    own = [name for name, value in list(caller.namespace.items()) if is_agent(value)]
    yield from (Entry(name, "your code", name) for name in (*own, *AGENTS))
    for folder in library.prompt_folders(caller):
        for path in sorted(folder.glob("prompts/*.md")):
            yield Entry(path.stem, f"prompts/{path.name}", path)
    workflows = [
        Entry(name, library.origin_of(found), found)
        for name, found in library.available(caller.path and caller.path.parent).items()
    ]
    yield from (entry for entry in workflows if entry.origin != SHIPPED)
    yield from _of_packages()
    yield from (Entry(path.stem, SHIPPED, path) for path in sorted(_PERSONAS.glob("*.md")))
    yield from (Entry(name, SHIPPED, f"agentic_nb.agents.reference:{name}") for name in _REFERENCE)
    yield from (entry for entry in workflows if entry.origin == SHIPPED)


def _of_packages() -> Iterator[Entry]:
    """A function, or a package that holds NAME.md or NAME.yaml. Neither is imported."""
    for name, point in entry_points("agents").items():
        origin = f"the package {point.dist.name if point.dist else point.module}"
        top, *below = point.module.split(".")
        spec = None if point.attr else importlib.util.find_spec(top)
        folders = (Path(root, *below) for root in (spec and spec.submodule_search_locations) or ())
        files = (folder / f"{name}{suffix}" for folder in folders for suffix in (".md", ".yaml"))
        target = f"{point.module}:{point.attr or name}"
        yield Entry(name, origin, next(filter(Path.is_file, files), target))


def persona_text(entry: Entry, caller: Source) -> str:
    assert isinstance(entry.found, Path)
    is_own = entry.origin.startswith("prompts/")
    text = library.read_prompt(entry.found, caller) if is_own else read_text(entry.found)
    if not (text := without_front_matter(text)):
        raise Invalid(
            f"uses the persona {entry.origin}, which is empty.", "Write it, or delete it."
        )
    return text


def locate(name: str, caller: Source, callers_name: str) -> tuple[str, Source]:
    """Its kind, and what a snapshot keeps of it. The kind is empty for a role with no persona."""
    namespace, tiered = caller.namespace, TIER_AGENT.fullmatch(name)
    known = [e for e in entries(caller) if (e.name, e.kind) != (callers_name, "workflow")]
    named = [entry for entry in known if entry.name == name]
    named += [e for e in known if tiered and (e.name, e.kind) == (tiered[2], "persona")]
    if named and named[0].kind == "persona":
        return "persona", Source(persona_text(named[0], caller), {})
    if named and isinstance(found := named[0].found, Source | Path):
        source = found if isinstance(found, Source) else library.find(found, namespace)
        return "workflow agent", source
    if tiered and not named:
        return "", Source("", {})
    if ":" in name:
        check_target(name, namespace)
    elif not named and not (name in namespace and callable(namespace.get(name, len))):
        raise Invalid(f'names the agent "{name}", which is unknown.', _remedy(name, known))
    return "function agent", Source(str(named[0].found) if named else name, {})


def _remedy(name: str, known: list[Entry]) -> str:
    if "," in name:
        return "Write a list: [a, b]."
    if name in TIER_0_TOOLS:
        return "It is a tool, so give it a step of its own."
    role = re.sub(r"^tier\d*_?", "", name) or "reviewer"
    with_tier = f"For a role with no persona, name a tier from 1 to 5, as in tier2_{role}."
    if role != name:
        return with_tier
    return f"{suggest(name, dict.fromkeys(entry.name for entry in known))} {with_tier}"
