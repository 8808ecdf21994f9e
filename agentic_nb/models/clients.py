"""The SDKs' clients, set to do nothing that the settings did not ask for."""

import importlib
import os
import ssl
from functools import lru_cache
from typing import Any

from agentic_nb.models.endpoints import Endpoint

_CONNECT_SECONDS = 10


def sdk_name(endpoint: Endpoint) -> str:
    return "anthropic" if endpoint.api == "messages" else "openai"


def new_client(endpoint: Endpoint, timeout: float) -> Any:
    name = sdk_name(endpoint)
    sdk = importlib.import_module(name)
    is_the_users_own = endpoint.provider.name == name and not endpoint.is_from_folder
    certificates = _trusted(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    return (sdk.AsyncOpenAI if name == "openai" else sdk.AsyncAnthropic)(
        # Given no key, the SDKs would go looking for one in the environment.
        api_key=endpoint.key.value if endpoint.key else "none",
        base_url=endpoint.address,
        max_retries=0,
        timeout=sdk.Timeout(timeout, connect=_CONNECT_SECONDS, pool=None),
        default_headers=dict.fromkeys([] if is_the_users_own else _ambient_headers(name), sdk.omit),
        # A redirect would carry the prompt, and perhaps the key, to an address that nobody set.
        http_client=sdk.DefaultAioHttpClient(follow_redirects=False, verify=certificates),
    )


@lru_cache
def _trusted(*cache_key: str | None) -> ssl.SSLContext:
    """Loading the certificates takes longer than all the rest of a small run."""
    import httpx2

    return httpx2.create_ssl_context()


def _ambient_headers(sdk: str) -> list[str]:
    """Headers that the SDKs fill from the environment, and that may hold credentials."""
    custom = os.environ.get(f"{sdk.upper()}_CUSTOM_HEADERS", "").splitlines()
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    return [*names, "OpenAI-Organization", "OpenAI-Project"]
