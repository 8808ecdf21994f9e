"""One run's SDK clients. A client belongs to one event loop, and is made on first use."""

import asyncio
import contextlib
import importlib
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any
from urllib.parse import urljoin

from agentic_nb.models import ollama
from agentic_nb.models.adapter import Adapter, Json
from agentic_nb.models.anthropic_messages import AnthropicMessages
from agentic_nb.models.chains import Model
from agentic_nb.models.clients import new_client, sdk_name
from agentic_nb.models.endpoints import Endpoint
from agentic_nb.models.faults import Fault, Kind, from_body, from_status
from agentic_nb.models.messages import Reply, Request
from agentic_nb.models.openai_chat import OpenAIChat
from agentic_nb.models.openai_responses import OpenAIResponses
from agentic_nb.models.streaming import post_streamed
from agentic_nb.telemetry.context import trace_headers
from agentic_nb.threads import start_in_thread

ADAPTERS: dict[str, Adapter] = {
    "chat": OpenAIChat(),
    "responses": OpenAIResponses(),
    "messages": AnthropicMessages(),
}

_FETCH_SECONDS = 10


class Connections:
    """Whatever goes wrong on the way comes out as a `Fault`."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._clients: dict[Endpoint, Any] = {}
        self._connecting = asyncio.Lock()

    async def connect(self, endpoint: Endpoint) -> Any:
        if endpoint not in self._clients:
            async with self._connecting:
                if endpoint not in self._clients:
                    # Importing an SDK takes up to a second, which would freeze every other step.
                    job = start_in_thread(partial(new_client, endpoint, self._timeout))
                    self._clients[endpoint] = await job.result()
        return self._clients[endpoint]

    async def send(
        self, model: Model, request: Request, on_text: Callable[[str], None] | None = None
    ) -> Reply:
        """With `on_text` the reply is streamed, and it gets each piece as it comes."""
        endpoint = model.endpoint
        client, adapter = await self.connect(endpoint), ADAPTERS[endpoint.api]
        body = adapter.body(model.id, _in_words_for(model, request))
        url = _url(endpoint.address, adapter.path)
        options = {"headers": headers} if (headers := trace_headers.get()) else {}
        try:
            if on_text:
                content = _encoded({**body, **adapter.streaming})
                data = await post_streamed(
                    partial(client.post, url, content=content, options=options), adapter, on_text
                )
            else:
                # The SDKs' typed methods spend most of a call's CPU time on converting types.
                raw = await client.post(url, content=_encoded(body), cast_to=bytes, options=options)
                data = json.loads(raw)
            if data.get("error"):
                raise from_body(data["error"], endpoint)
            reply = adapter.reply(request, data)
        except Exception as error:
            raise _fault(error, endpoint, self._timeout) from None
        reply.model, reply.address = model.name, endpoint.address
        if data.get("system_fingerprint") == ollama.FINGERPRINT:
            fetch = partial(self.fetch, endpoint)
            if loss := await ollama.silent_loss(fetch, model.id, request, reply):
                loss.billed = True
                raise loss
        return reply

    async def fetch(self, endpoint: Endpoint, path: str, body: Json | None = None) -> Any:
        """For what a server says of itself, at no cost. `../` leaves the address's last part."""
        client = await self.connect(endpoint)
        url = _url(endpoint.address, path)
        ask = partial(client.post, body=body) if body else client.get
        try:
            return json.loads(await ask(url, cast_to=bytes, options={"timeout": _FETCH_SECONDS}))
        except Exception as error:
            raise _fault(error, endpoint, _FETCH_SECONDS) from None

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()


@contextlib.contextmanager
def in_protocol(endpoint: Endpoint) -> Iterator[None]:
    """Data of the wrong shape becomes a `Fault`."""
    try:
        yield
    except Exception as error:
        raise _fault(error, endpoint, _FETCH_SECONDS) from None


def _in_words_for(model: Model, request: Request) -> Request:
    """Signed and encrypted parts of a reply mean nothing to any model but their author."""
    if len(request.turns) == 1:
        return request
    author = (model.name, model.endpoint.address)
    turns = (
        turn
        if not isinstance(turn, Reply) or (turn.model, turn.address) == author
        else replace(turn, native=())
        for turn in request.turns
    )
    return replace(request, turns=tuple(turns))


@lru_cache
def _url(address: str, path: str) -> str:
    """Given only a path, the SDKs would join it to the address anew for each call, and slowly."""
    base, _, query = address.partition("?")
    joined = urljoin(f"{base.rstrip('/')}/", path.removeprefix("/"))
    return f"{joined}{'&' if '?' in joined else '?'}{query}" if query else joined


def _encoded(body: Json) -> bytes:
    return json.dumps(body, ensure_ascii=False).encode(errors="replace")


def _fault(error: Exception, endpoint: Endpoint, timeout: float) -> Exception:
    import aiohttp  # Loaded with the SDK by now.
    import httpx2

    sdk = importlib.import_module(sdk_name(endpoint))
    if isinstance(error, sdk.APIStatusError):
        return from_status(error.status_code, error.response.headers, error.body, endpoint)
    if isinstance(error, ValueError | LookupError | TypeError | AttributeError | RecursionError):
        message = f"answered, but not in the {endpoint.api} protocol"
        return Fault(Kind.DOWN, message, f"Check {endpoint.address_name}.", billed=True)
    if not isinstance(error, sdk.APIConnectionError | httpx2.HTTPError | aiohttp.ClientError):
        return error
    cause: BaseException = error
    while not isinstance(cause, aiohttp.ClientError) and cause.__cause__:
        cause = cause.__cause__
    if isinstance(cause, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        reason = getattr(cause, "os_error", "no answer")
        detail = "connection refused" if isinstance(reason, ConnectionRefusedError) else reason
        message = f"could not be reached at {endpoint.shown_address}: {detail}"
        remedy = f"Check that the server is up, and {endpoint.address_name}."
        return Fault(Kind.UNREACHABLE, message, remedy)
    if isinstance(cause, TimeoutError):
        remedy = "For a slow model, raise AGENTIC_REQUEST_TIMEOUT."
        return Fault(Kind.SILENT, f"was silent for {timeout:g} s", remedy, billed=True)
    return Fault(Kind.DOWN, f"broke off its reply: {cause}", billed=True)
