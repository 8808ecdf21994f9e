"""From a name such as `anthropic:claude-haiku-5-5` to an endpoint, using only the settings."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from agentic_nb.errors import Invalid, closest
from agentic_nb.models.adapter import Adapter
from agentic_nb.models.anthropic_messages import AnthropicMessages
from agentic_nb.models.openai_chat import OpenAIChat
from agentic_nb.models.openai_responses import OpenAIResponses
from agentic_nb.settings import Settings, address_is_from_folder

PLACEHOLDER = "placeholder"


@dataclass(frozen=True, slots=True)
class Provider:
    address: str
    small_model: str


PROVIDERS = {
    "anthropic": Provider("https://api.anthropic.com", "claude-haiku-5-5"),
    "openai": Provider("https://api.openai.com/v1", "gpt-6-luna"),
}
_EXAMPLES = " or ".join(f"{name}:{provider.small_model}" for name, provider in PROVIDERS.items())
_WITHOUT_A_MODEL = "To try the workflow with placeholder replies, set AGENTIC_NO_LLM=1."


@dataclass(frozen=True, slots=True)
class Endpoint:
    provider: str
    address: str
    key: str | None = field(repr=False)
    from_folder: bool


@dataclass(frozen=True, slots=True)
class Model:
    name: str
    id: str
    endpoint: Endpoint
    adapter: Adapter


def choose_model(settings: Settings, name: str | None, tier: int | None) -> Model | None:
    """The model for a step, or None for placeholder replies. Contacts nothing."""
    if settings.no_llm:
        return None
    name = _from_variable(name) or settings.model_for(tier)
    if not name:
        variables = f"AGENTIC_MODEL_TIER_{tier} or AGENTIC_MODEL" if tier else "AGENTIC_MODEL"
        remedy = f"Set {variables}, or `model` in the workflow, to a model such as {_EXAMPLES}."
        raise Invalid("needs a model, and none is set.", f"{remedy} {_WITHOUT_A_MODEL}")
    if name == PLACEHOLDER:
        return None
    provider, _, model_id = name.partition(":")
    if provider not in PROVIDERS or not model_id.strip():
        match = closest(provider, PROVIDERS) if model_id else None
        remedy = (
            f"Write provider:model, such as {_EXAMPLES}. "
            "For any other server, use openai:MODEL and set OPENAI_BASE_URL."
        )
        raise Invalid(
            f'names the model "{name}", which has no known provider.',
            f'Did you mean "{match}:{model_id}"?' if match else remedy,
        )
    endpoint = _endpoint(settings, provider)
    return Model(name, model_id.strip(), endpoint, _adapter(settings, endpoint))


def configured_model(settings: Settings) -> str | None:
    """The default model, else the small model of a hosted provider that has a key."""
    keyed = (
        f"{name}:{provider.small_model}"
        for name, provider in PROVIDERS.items()
        if getattr(settings, f"{name}_api_key") and not getattr(settings, f"{name}_base_url")
    )
    tiers = (settings.model_for(tier) for tier in (None, 1, 2, 3, 4, 5))
    return next(filter(None, (*tiers, *keyed)), None)


def _from_variable(name: str | None) -> str | None:
    """Reads `env:VARIABLE|fallback`."""
    if not name or not name.startswith("env:"):
        return name
    variable, _, fallback = (part.strip() for part in name.removeprefix("env:").partition("|"))
    value = os.environ.get(variable)
    # A workflow can name any variable, so its value is never repeated unless it is a model.
    if value and value != PLACEHOLDER and value.partition(":")[0] not in PROVIDERS:
        raise Invalid(
            f"takes its model from {variable}, which isn't one.", f"Set it to {_EXAMPLES}."
        )
    if not (value or fallback):
        remedy = f"Set it, or write env:{variable}|provider:model."
        raise Invalid(f"takes its model from {variable}, which is not set.", remedy)
    return value or fallback


def _endpoint(settings: Settings, provider: str) -> Endpoint:
    secret = getattr(settings, f"{provider}_api_key")
    key = secret.get_secret_value().strip() if secret else None
    address = getattr(settings, f"{provider}_base_url") or PROVIDERS[provider].address
    endpoint = Endpoint(provider, address, key, address_is_from_folder(settings, provider))
    if not key and _is_hosted(endpoint):
        prefix = provider.upper()
        remedy = f"Set {prefix}_API_KEY, or {prefix}_BASE_URL for a local server."
        raise Invalid(
            f"needs a key for {provider}.", f"{_key_note(endpoint)}{remedy} {_WITHOUT_A_MODEL}"
        )
    return endpoint


def _key_note(endpoint: Endpoint) -> str:
    note = "An address set in .env or agentic.toml takes its key only from those files. "
    return note if endpoint.from_folder else ""


def key_remedy(endpoint: Endpoint) -> str:
    return f"{_key_note(endpoint)}Check {endpoint.provider.upper()}_API_KEY."


def _is_hosted(endpoint: Endpoint) -> bool:
    host, official = urlsplit(endpoint.address), urlsplit(PROVIDERS[endpoint.provider].address)
    return f".{host.hostname}".endswith(f".{official.hostname}")


def _adapter(settings: Settings, endpoint: Endpoint) -> Adapter:
    if endpoint.provider == "anthropic":
        return AnthropicMessages()
    api = settings.openai_api or ("responses" if _is_hosted(endpoint) else "chat")
    return OpenAIResponses() if api == "responses" else OpenAIChat()
