"""Which models a server has, and which tier each is fit for."""

import re
from dataclasses import dataclass

from agentic_nb.models.connections import ADAPTERS, Connections, in_protocol
from agentic_nb.models.endpoints import Endpoint
from agentic_nb.models.faults import Fault, Kind

_TIER_STARTS = (0, 5, 20, 65, 200)  # In billions of parameters.
_SIZE = re.compile(r"(?<![a-z0-9.])(?:(\d+)x)?e?(\d+(?:\.\d+)?)([bm])(?![a-z0-9])")
_NOT_FOR_CHAT = re.compile(r"embed|rerank|minilm|bge-|whisper|tts")


@dataclass(frozen=True, slots=True)
class Offer:
    id: str
    billions: float | None

    @property
    def tier(self) -> int | None:
        """By size alone. None for a model that doesn't chat."""
        if _NOT_FOR_CHAT.search(self.id.lower()):
            return None
        return sum((self.billions or 0) >= start for start in _TIER_STARTS)


async def list_models(connections: Connections, endpoint: Endpoint) -> list[Offer]:
    listing = await connections.fetch(endpoint, ADAPTERS[endpoint.api].models_path)
    with in_protocol(endpoint):
        entries = listing["data"] or ()
        sizes = {e["id"]: (e.get("meta") or {}).get("n_params") for e in entries}  # llama.cpp's.
        if endpoint.provider.name == "ollama":  # Its names often end in a mere ":latest".
            tags = await connections.fetch(endpoint, "../api/tags")
            stated = {tag["name"]: tag["details"].get("parameter_size") for tag in tags["models"]}
            return [Offer(name, _billions(f"{stated.get(name)} {name}")) for name in sizes]
        return [Offer(name, n / 1e9 if n else _billions(name)) for name, n in sizes.items()]


def best_fit(offered: list[Offer], tier: int) -> str:
    """The largest model within the tier, else the smallest above it."""
    usable = [offer for offer in offered if offer.tier and not offer.id.endswith("cloud")]
    if not usable:
        raise Fault(Kind.BARRED, "has no chat model", "Load one into the server.")
    usable.sort(key=lambda offer: offer.billions or 0)
    within = [offer for offer in usable if (offer.tier or 0) <= tier]
    return (within[-1] if within else usable[0]).id


def _billions(text: str) -> float | None:
    if (match := _SIZE.search(text.lower())) is None:
        return None
    return int(match[1] or 1) * float(match[2]) / (1000 if match[3] == "m" else 1)
