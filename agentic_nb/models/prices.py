"""What a model's tokens cost: the user's own figures, else those that genai-prices ships."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from agentic_nb.events.values import Usage
from agentic_nb.models.chains import Model
from agentic_nb.models.messages import Tokens
from agentic_nb.settings.schema import ModelOptions, OwnPrice

PRICING_PARAMS = ("service_tier", "speed")
_UNCOUNTED_UNITS = ("requests_kcount", "output_reasoning_mtok", "output_citation_mtok")


@dataclass(frozen=True, slots=True)
class Rates:
    """Dollars for a million tokens, in a call that reads more than `above` of them."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    long_cache_write: float
    above: int = -1

    @property
    def dearest_input(self) -> float:
        return max(self.input, self.cache_read, self.cache_write, self.long_cache_write)


@dataclass(frozen=True, slots=True)
class Price:
    """genai-prices could do these sums, but takes half as long as the rest of a call."""

    bands: tuple[Rates, ...]  # Highest first.

    def rates(self, input_tokens: int) -> Rates:
        return next(rates for rates in self.bands if input_tokens > rates.above)

    def cost(self, tokens: Tokens) -> float:
        rates = self.rates(tokens.input)
        cached = tokens.cache_read + tokens.cache_write + tokens.long_cache_write
        return (
            max(0, tokens.input - cached) * rates.input
            + tokens.output * rates.output
            + tokens.cache_read * rates.cache_read
            + tokens.cache_write * rates.cache_write
            + tokens.long_cache_write * rates.long_cache_write
        ) / 1e6


FREE = Price((Rates(0, 0, 0, 0, 0),))


def usage_of(tokens: Tokens | None, price: Price | None) -> Usage:
    """Of one call that may have been billed."""
    if tokens is None:
        return Usage(1, unpriced_calls=int(price != FREE))
    cost = price.cost(tokens) if price else 0
    return Usage(1, tokens.input, tokens.output, tokens.cache_read, cost, int(price is None))


def price_of(model: Model, options: ModelOptions, params: Mapping[str, str]) -> Price | None:
    """None if it is unknown. The first listed price takes a quarter of a second to load."""
    provider = model.endpoint.provider
    if options.price:
        return _own(options.price)
    # Ollama passes the models whose names end in "cloud" on to a paid service.
    if provider.local and not (options.priced_as or model.id.endswith("cloud")):
        return FREE
    from genai_prices.data_snapshot import get_snapshot

    address = None if provider.prices or options.priced_as else model.endpoint.address
    model_id = (options.priced_as or model.id).removeprefix("models/")
    try:
        _, listed = get_snapshot().find_provider_model(model_id, None, provider.prices, address)
    except LookupError:
        return None
    return _listed(listed.get_prices(datetime.now(UTC), dict(params)))


def _own(price: OwnPrice) -> Price:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    return Price((Rates(price.input, price.output, read, write, write),))


def _listed(prices: Any) -> Price | None:
    is_per_token = prices.input_mtok is not None and prices.output_mtok is not None
    if not is_per_token or any(getattr(prices, unit) for unit in _UNCOUNTED_UNITS):
        return None
    read = _first_given(prices.cache_read_mtok, prices.input_mtok)
    write = _first_given(prices.cache_write_mtok, prices.input_mtok)
    long_write = _first_given(prices.cache_write_1h_mtok, write)
    kinds = (prices.input_mtok, prices.output_mtok, read, write, long_write)
    starts = {-1, *(tier.start for kind in kinds for tier in getattr(kind, "tiers", ()))}
    bands = []
    for start in sorted(starts, reverse=True):
        a, b, c, d, e = (_rate_above(start, kind) for kind in kinds)
        bands.append(Rates(a, b, c, d, e, start))
    return Price(tuple(bands))


def _first_given(price: Any, otherwise: Any) -> Any:
    return otherwise if price is None else price


def _rate_above(start: int, price: Any) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))
