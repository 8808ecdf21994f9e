"""Asks providers which models they have. That costs nothing."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from agentic_nb.errors import Invalid
from agentic_nb.guard.redaction import Redactor
from agentic_nb.models.chains import AUTO, Chains, Model
from agentic_nb.models.connections import Connections
from agentic_nb.models.discovery import Offer, list_models
from agentic_nb.models.endpoints import Endpoint
from agentic_nb.models.faults import Fault
from agentic_nb.settings.loading import load_settings
from agentic_nb.spec.text import shorten

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@dataclass(slots=True)
class Survey:
    chains: Chains
    redact: Redactor
    endpoints: list[Endpoint] = field(default_factory=list)
    misconfigured: dict[str, str] = field(default_factory=dict)  # By provider.
    offers: dict[Endpoint, list[Offer]] = field(default_factory=dict)
    faults: dict[Endpoint, str] = field(default_factory=dict)

    @property
    def local_offers(self) -> dict[Endpoint, list[Offer]]:
        return {e: self.offers[e] for e in self.endpoints if e in self.offers and _is_local(e)}

    def is_offered(self, model: Model) -> bool:
        ids = {offer.id.removeprefix("models/") for offer in self.offers[model.endpoint]}
        return model.id == AUTO or not ids.isdisjoint((model.id, f"{model.id}:latest"))

    def is_within_reach(self, model: Model) -> bool:
        return not model.endpoint.missing and model.endpoint not in self.faults


async def survey(probe: bool) -> Survey:
    """Local servers are always asked, and the others if `probe` is set."""
    settings = load_settings()
    found = Survey(Chains(settings), Redactor())
    for provider in found.chains.providers:
        try:
            found.endpoints += found.chains.endpoints(provider)
        except Invalid as fault:
            found.misconfigured[provider] = str(fault)
    found.redact.add_keys(endpoint.key.value for endpoint in found.endpoints if endpoint.key)
    connections = Connections(settings.values.request_timeout)

    async def ask(endpoint: Endpoint) -> None:
        try:
            found.offers[endpoint] = await list_models(connections, endpoint)
        except Fault as fault:
            found.faults[endpoint] = shorten(found.redact(fault.told_of("It")), 500)

    usable = (each for each in found.endpoints if each.is_set_up and not each.missing)
    try:
        await asyncio.gather(*(ask(each) for each in usable if probe or _is_local(each)))
    finally:
        await connections.close()
    return found


def _is_local(endpoint: Endpoint) -> bool:
    return endpoint.provider.local or urlsplit(endpoint.address).hostname in _THIS_MACHINE
