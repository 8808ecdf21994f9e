"""Where a provider is reached and with which key, from the settings alone. Contacts nothing."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from agentic_nb.errors import Invalid
from agentic_nb.models.providers import Provider
from agentic_nb.settings.loading import Settings
from agentic_nb.settings.schema import Api, checked_address
from agentic_nb.settings.variables import ENVIRONMENT, Variable


@dataclass(frozen=True, slots=True, eq=False)
class Endpoint:
    provider: Provider
    api: Api
    address: str = field(repr=False)  # Empty if nothing gives one.
    given_by: Variable | None  # None for the provider's own address.
    key: Variable | None
    needs_key: bool
    number: str  # The ending of its variables, such as "_1".

    @property
    def is_from_folder(self) -> bool:
        return self.given_by is not None and self.given_by.is_from_folder

    @property
    def shown_address(self) -> str:
        return self.address.partition("?")[0]  # Gateways take keys in the query.

    @property
    def address_name(self) -> str:
        return self.given_by.name if self.given_by else self.provider.address_names[0]

    @property
    def key_name(self) -> str:
        return self.key.name if self.key else self.provider.key_names[0] + self.number

    @property
    def missing(self) -> str | None:
        """The variable without which it can't be used."""
        if not self.address:
            return self.address_name
        return self.key_name if self.needs_key and not self.key else None

    @property
    def is_set_up(self) -> bool:
        """Whether the user has done anything to choose it."""
        return bool(self.address and (self.key or self.given_by))

    @property
    def key_note(self) -> str:
        if not self.is_from_folder:
            return ""
        return (
            "An address set in .env or agentic.toml takes its key only from those files. To use a "
            f"key from elsewhere, set {self.provider.address_names[0]}{self.number} in the "
            "environment."
        )


def endpoints_of(provider: Provider, settings: Settings) -> list[Endpoint]:
    """At least one, in the order of failover."""
    variables = settings.variables
    pattern = re.compile(rf"(?:{'|'.join(provider.address_names)})(|_\d+)")
    numbers = {match[1] for name in variables.names() if (match := pattern.fullmatch(name))}
    endpoints = []
    for number in sorted(numbers, key=lambda number: int(number[1:] or -1)):
        found = (variables.get(name + number) for name in provider.address_names)
        if given := next(filter(None, found), None):
            endpoints.append(_endpoint(provider, given, number, settings))
    return endpoints or [_endpoint(provider, _server_entry(provider, settings), "", settings)]


def _server_entry(provider: Provider, settings: Settings) -> Variable | None:
    if provider.name not in settings.values.servers:
        return None
    table = settings.variables.get("AGENTIC_SERVERS")
    origin = table.origin if table else ENVIRONMENT
    return Variable(f"servers.{provider.name}.base_url", provider.base_url or "", origin)


def _endpoint(
    provider: Provider, given: Variable | None, number: str, settings: Settings
) -> Endpoint:
    address = _with_path(_address_in(given, provider) if given else provider.base_url, provider)
    folder_only = given is not None and given.is_from_folder
    keys = (settings.variables.secret(name + number, folder_only) for name in provider.key_names)
    key = next(filter(None, keys), None) if address else None
    if key and not (key.value.isascii() and key.value.isprintable()):
        message = f"needs {key.name}, which holds a line break or a character that no key has."
        raise Invalid(message, f"Paste the key into {key.origin} again.")
    is_elsewhere = provider.base_url is not None and not _is_under(address, provider.base_url)
    is_optional = provider.local or is_elsewhere or provider.name in settings.values.servers
    api = provider.api
    if provider.name == "openai":  # Few of the servers that stand in for OpenAI speak Responses.
        api = settings.values.openai_api or ("chat" if is_elsewhere else api)
    return Endpoint(provider, api, address, given, key, not is_optional, number)


def _address_in(variable: Variable, provider: Provider) -> str:
    address = variable.value
    try:
        if variable.name.endswith("_HOST") and "://" not in address:  # Such as 0.0.0.0 or :8000.
            host, own = urlsplit(f"//{address}"), urlsplit(provider.base_url or "")
            name = host.netloc.removesuffix(f":{host.port}")
            name = "" if name == "0.0.0.0" else name
            address = f"{own.scheme}://{name or own.hostname}:{host.port or own.port}{host.path}"
        return checked_address(address)
    except ValueError as error:
        message = f"needs {variable.name}, which is not valid: {error}."
        raise Invalid(message, f"Correct it in {variable.origin}.") from None


def _with_path(address: str | None, provider: Provider) -> str:
    """Portals show an endpoint with all sorts of endings, and people paste what they see."""
    if not address:
        return ""
    if not provider.path:
        ending = (
            "(/v1)?(/messages)?" if provider.api == "messages" else "/(chat/completions|responses)"
        )
        return re.sub(rf"{ending}/?$", "", address, count=1)
    parts = urlsplit(address)
    prefix = re.split(r"/(?:openai|models|v1|api/projects)(?:/|$)", parts.path)[0].rstrip("/")
    return f"{parts.scheme}://{parts.netloc}{prefix}{provider.path}"


def _is_under(address: str, official: str) -> bool:
    return f".{urlsplit(address).hostname}".endswith(f".{urlsplit(official).hostname}")
