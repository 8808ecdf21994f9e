"""From what a step names, or its tier, to the models to try in order. Contacts nothing."""

import re
from dataclasses import dataclass

from agentic_nb.errors import Invalid, Problem, WorkflowError, closest, suggest
from agentic_nb.events.values import PLACEHOLDER
from agentic_nb.models.endpoints import Endpoint, endpoints_of
from agentic_nb.models.providers import BUILT_IN, TIER_CHAINS, Providers
from agentic_nb.settings.loading import Settings
from agentic_nb.settings.schema import TIERS

AUTO = "auto"  # As a model's id: the server is asked what it has.
DEFAULT_TIER = 2

_LOCAL = "local"
_TIER = re.compile(r"tier_?([1-5])")
_EXAMPLES = " or ".join(TIER_CHAINS[1][:2])
_WITHOUT_A_MODEL = "To try the workflow with placeholder replies, set AGENTIC_NO_LLM=1."


@dataclass(frozen=True, slots=True)
class Model:
    id: str
    endpoint: Endpoint
    tier: int = DEFAULT_TIER  # What to look for, while the id is AUTO.

    @property
    def name(self) -> str:
        return f"{self.endpoint.provider.name}:{self.id}"

    @property
    def label(self) -> str:
        """Tells a provider's numbered endpoints apart."""
        return f"{self.name} at {self.endpoint.address_name}" if self.endpoint.number else self.name


class Chains:
    def __init__(self, settings: Settings) -> None:
        self.providers = Providers(settings)
        self._settings = settings
        self.values = settings.values
        self._endpoints: dict[str, list[Endpoint]] = {}

    def choose(self, named: str | None, tier: int | None) -> list[Model]:
        """Empty for placeholder replies. Raises `Invalid` unless some model can be used."""
        if self.values.no_llm:
            return []
        names = self._names(self._from_variables(named), tier)
        if PLACEHOLDER in names:
            if len(names) > 1:
                remedy = "Remove it: a failed call must not pass for an answer."
                raise Invalid("has `placeholder` among other models.", remedy)
            return []
        models = list(dict.fromkeys(m for name, n in names.items() for m in self._models(name, n)))
        if not models:
            variables = f"AGENTIC_MODEL_TIER_{tier} or AGENTIC_MODEL" if tier else "AGENTIC_MODEL"
            raise Invalid(
                "needs a model, and none is set up.",
                f"Set ANTHROPIC_API_KEY, OPENAI_API_KEY or GEMINI_API_KEY, or OLLAMA_HOST for "
                f"local models. To choose a model, such as {_EXAMPLES}, set {variables}. "
                f"{_WITHOUT_A_MODEL}",
            )
        if all(model.endpoint.missing for model in models):
            raise _not_set_up(models[0].endpoint)
        return models

    def endpoints(self, provider: str) -> list[Endpoint]:
        if provider not in self._endpoints:
            self._endpoints[provider] = endpoints_of(self.providers[provider], self._settings)
        return self._endpoints[provider]

    def local_endpoints(self) -> list[Endpoint]:
        local = (name for name, provider in self.providers.at_hand.items() if provider.local)
        return [each for name in local for each in self.endpoints(name) if each.is_set_up]

    def setting_for(self, tier: int | None) -> tuple[str, list[str]]:
        """Which setting gives a tier its chain, and the names in that chain."""
        values, number = self.values, tier or DEFAULT_TIER
        if values.model and not (tier or values.model_pack):
            return "AGENTIC_MODEL", _split(values.model)
        if own := getattr(values, f"model_tier_{number}"):
            return f"AGENTIC_MODEL_TIER_{number}", _split(own)
        if values.model_pack:
            return f"the pack {values.model_pack}", self._in_pack(values.model_pack, number)
        if values.model:
            return "AGENTIC_MODEL", _split(values.model)
        return "the registry", [name for name in TIER_CHAINS[number] if self._has_key(name)]

    @property
    def packs(self) -> list[str]:
        return list(dict.fromkeys([*self.values.packs, *self.providers.at_hand, _LOCAL]))

    def _in_pack(self, name: str, tier: int) -> list[str]:
        packs = self.values.packs
        if name in packs:
            # The nearest tier stands in. The registry would take an offline pack to the cloud.
            chains = {int(key[-1]): chain for key, chain in packs[name].items()}
            return _split(chains[min(chains, key=lambda other: (abs(other - tier), -other))])
        if name in self.providers.at_hand or name == _LOCAL:
            listed = [entry for entry in TIER_CHAINS[tier] if entry.partition(":")[0] == name]
            return listed or [f"{name}:{AUTO}"]
        known = self.packs
        message = f'AGENTIC_MODEL_PACK is "{name}", but there is no such pack.'
        raise WorkflowError(Problem(message, suggest(name, known)))

    def _has_key(self, name: str) -> bool:
        return name == _LOCAL or any(e.key for e in self.endpoints(name.partition(":")[0]))

    def _names(self, named: list[str], tier: int | None) -> dict[str, int]:
        """Each name, with the tier that it is wanted for."""
        names: dict[str, int] = {}
        for name in named or [""]:
            match = _TIER.fullmatch(name)
            wanted = int(match[1]) if match else tier
            listed = [name] if name and not match else self.setting_for(wanted)[1]
            names |= {entry: wanted or DEFAULT_TIER for entry in listed if entry not in names}
        return names

    def _from_variables(self, named: str | None) -> list[str]:
        """Reads each `env:VARIABLE|fallback`."""
        names = []
        for entry in _split(named or ""):
            if not entry.startswith("env:"):
                names.append(entry)
                continue
            name, _, fallback = map(str.strip, entry.removeprefix("env:").partition("|"))
            variable = self._settings.variables.get(name)
            found = _split(variable.value if variable else fallback)
            if not found:
                remedy = f"Set it, or write env:{name}|provider:model."
                raise Invalid(f"takes its model from {name}, which is not set.", remedy)
            # A workflow can name any variable, so its value is never repeated unless it is a model.
            if variable and not all(map(self._is_model, found)):
                remedy = f"Set it to {_EXAMPLES}."
                raise Invalid(f"takes its model from {name}, which isn't one.", remedy)
            names += found
        return names

    def _is_model(self, name: str) -> bool:
        is_word = name in (PLACEHOLDER, _LOCAL) or _TIER.fullmatch(name)
        return bool(is_word) or name.partition(":")[0] in self.providers

    def _models(self, name: str, tier: int) -> list[Model]:
        if name == _LOCAL:
            return [Model(AUTO, endpoint, tier) for endpoint in self.local_endpoints()]
        provider, _, model_id = map(str.strip, name.partition(":"))
        if not model_id or provider not in self.providers:
            raise self._unknown(name, provider, model_id)
        tier = tier if model_id == AUTO else DEFAULT_TIER
        return [Model(model_id, endpoint, tier) for endpoint in self.endpoints(provider)]

    def _unknown(self, name: str, provider: str, model_id: str) -> Invalid:
        if name.startswith("tier"):
            remedy = "A step can name tier1 to tier5, and a tier's own chain lists only models."
            return Invalid(f'names "{name}", which is no model.', f"{remedy} Tier 0 has none.")
        match = closest(provider, self.providers) if model_id else None
        remedy = (
            f"Write provider:model, such as {_EXAMPLES}. The providers are "
            f"{', '.join(self.providers)}. Add any other server under [servers] in agentic.toml."
        )
        return Invalid(
            f'names the model "{name}", which has no known provider.',
            f'Did you mean "{match}:{model_id}"?' if match else remedy,
        )


def _split(chain: str) -> list[str]:
    return [name.strip() for name in chain.split(",") if name.strip()]


def _not_set_up(endpoint: Endpoint) -> Invalid:
    provider = endpoint.provider
    remedy = f"Set {endpoint.missing}"
    if not endpoint.address:
        remedy += f" and {endpoint.key_name}"
    elif provider.name in BUILT_IN and not endpoint.given_by:
        remedy += f", or {endpoint.address_name} for a server of your own"
    return Invalid(
        f"needs {'a key' if endpoint.address else 'an address'} for {provider.name}.",
        " ".join(filter(None, (f"{remedy}.", endpoint.key_note, _WITHOUT_A_MODEL))),
    )


def default_chain(settings: Settings) -> str | None:
    """What a step that names nothing would use, else what any tier would."""
    chains = Chains(settings)
    try:
        for tier in (None, *TIERS):
            names = chains.setting_for(tier)[1]
            if names := [name for name in names if name != _LOCAL or chains.local_endpoints()]:
                return ", ".join(names)
    except Invalid as fault:
        raise WorkflowError(Problem(f"The default model {fault.message}", fault.remedy)) from None
    return None
