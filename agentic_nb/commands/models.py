"""`list models`: those in the tiers' chains, in the settings and on local servers."""

from dataclasses import dataclass

from agentic_nb.commands.listing import Listing
from agentic_nb.commands.survey import Survey, survey
from agentic_nb.models.chains import AUTO, Model
from agentic_nb.models.prices import price_of
from agentic_nb.models.providers import TIER_CHAINS
from agentic_nb.settings.schema import TIERS, ModelOptions
from agentic_nb.spec.text import dollars


@dataclass(frozen=True, slots=True)
class ModelEntry:
    name: str
    tiers: list[int]
    input_price: float | None  # For a million tokens.
    output_price: float | None
    status: str

    @property
    def cells(self) -> tuple[str, ...]:
        tiers = f"tier {', '.join(map(str, self.tiers))}" if self.tiers else ""
        if self.input_price is None or self.output_price is None:
            return self.name, tiers, "price unknown", self.status
        price = f"{dollars(self.input_price)} in, {dollars(self.output_price)} out per 1M tokens"
        is_free = not (self.input_price or self.output_price)
        return self.name, tiers, "free" if is_free else price, self.status


async def list_models() -> Listing[ModelEntry]:
    found = await survey(probe=False)
    values = found.chains.values
    tiers: dict[str, set[int]] = {}
    for tier in TIERS:
        chosen = [] if found.misconfigured else found.chains.setting_for(tier)[1]
        for name in (*chosen, *TIER_CHAINS[tier]):
            tiers.setdefault(name, set()).add(tier)
    for endpoint, offers in found.local_offers.items():
        for offer in offers:
            suggested = {offer.tier} if offer.tier else set()
            tiers.setdefault(f"{endpoint.provider.name}:{offer.id}", suggested)
    for endpoint in found.faults:
        tiers.setdefault(f"{endpoint.provider.name}:{AUTO}", set())
    names = dict.fromkeys([*tiers, *values.models])
    entries = [entry for name in names if (entry := _entry(name, tiers.get(name, set()), found))]
    return Listing(sorted(entries, key=lambda e: (e.status != "ready", e.name.partition(":")[0])))


def _entry(name: str, tiers: set[int], found: Survey) -> ModelEntry | None:
    provider, _, model_id = name.partition(":")
    endpoints = [each for each in found.endpoints if each.provider.name == provider]
    if not endpoints:
        fault = found.misconfigured.get(provider)
        return ModelEntry(name, sorted(tiers), None, None, fault) if fault else None
    endpoint = min(endpoints, key=lambda each: bool(each.missing or each in found.faults))
    options = found.chains.values.models.get(name, ModelOptions())
    price = price_of(Model(model_id, endpoint), options, {})
    rates = price.rates(0) if price else None
    status = f"needs {endpoint.missing}" if endpoint.missing else found.faults.get(endpoint)
    if endpoint in found.offers and not found.is_offered(Model(model_id, endpoint)):
        status = "not listed by its server"
    return ModelEntry(
        found.redact(name),
        sorted(tiers),
        rates.input if rates else None,
        rates.output if rates else None,
        status or "ready",
    )
