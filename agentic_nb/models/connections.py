"""One run's SDK clients. A client belongs to one event loop, and is made on first use."""

import asyncio
import importlib
import json
import os
from collections.abc import Callable
from typing import Any

from agentic_nb.errors import StepFailure
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.providers import Endpoint, Model, key_remedy
from agentic_nb.models.streaming import post_streamed
from agentic_nb.threads import start_in_thread


class Connections:
    def __init__(self) -> None:
        self._clients: dict[Endpoint, tuple[Any, Any]] = {}
        self._connecting = asyncio.Lock()

    async def send(
        self, model: Model, request: Request, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """With `on_text` the reply is streamed, and it gets each piece as it comes."""
        sdk, client = self._clients.get(model.endpoint) or await self._connect(model.endpoint)
        adapter = model.adapter
        body = adapter.body(model.id, request)
        try:
            if on_text:
                return adapter.reply(
                    request, await post_streamed(sdk, client, model, body, on_text)
                )
            # The SDKs' typed methods spend most of a call's CPU time on converting types.
            raw = await client.post(adapter.path, body=body, cast_to=bytes)
            return adapter.reply(request, json.loads(raw))
        except sdk.APIStatusError as error:
            remedy = f" {key_remedy(model.endpoint)}" if error.status_code in (401, 403) else ""
            if error.status_code == 429:
                remedy = " Give the step a `retry` with a delay, or a lower `concurrency`."
            raise StepFailure(
                f"{model.name} answered {error.status_code}: {_detail(error)}{remedy}"
            ) from None
        except sdk.APIConnectionError as error:
            variable = f"{model.endpoint.provider.upper()}_BASE_URL"
            raise StepFailure(
                f"{model.name} could not be reached: {error.__cause__ or error}. "
                f"Check that the server is up, and {variable}."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise StepFailure(
                f"{model.name} answered, but not in the protocol of {model.adapter.path}. "
                f"Check {model.endpoint.provider.upper()}_BASE_URL."
            ) from None

    async def _connect(self, endpoint: Endpoint) -> tuple[Any, Any]:
        async with self._connecting:
            if endpoint not in self._clients:
                # Importing an SDK takes up to a second, which would freeze every other step.
                self._clients[endpoint] = await start_in_thread(lambda: _client(endpoint)).result()
        return self._clients[endpoint]

    async def close(self) -> None:
        while self._clients:
            _, (_, client) = self._clients.popitem()
            await client.close()


def _client(endpoint: Endpoint) -> tuple[Any, Any]:
    sdk = importlib.import_module(endpoint.provider)
    client_class = sdk.AsyncOpenAI if endpoint.provider == "openai" else sdk.AsyncAnthropic
    withheld = _ambient_headers(endpoint.provider) if endpoint.from_folder else []
    return sdk, client_class(
        # Given no key, the SDKs would go looking for one in the environment.
        api_key=endpoint.key or "none",
        base_url=endpoint.address,
        max_retries=0,
        default_headers=dict.fromkeys(withheld, sdk.omit),
        http_client=sdk.DefaultAioHttpClient(),
    )


def _ambient_headers(provider: str) -> list[str]:
    """Headers that the SDKs fill from the environment, and that may hold credentials."""
    custom = os.environ.get(f"{provider.upper()}_CUSTOM_HEADERS", "").splitlines()
    names = [line.partition(":")[0].strip() for line in custom if ":" in line]
    return [*names, "OpenAI-Organization", "OpenAI-Project"]


def _detail(error: Any) -> str:
    body = error.body.get("error", error.body) if isinstance(error.body, dict) else error.body
    return str(body.get("message", body) if isinstance(body, dict) else body or error.message)
