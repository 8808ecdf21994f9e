"""A route's stream over a WebSocket."""

import asyncio
import contextlib
from collections.abc import Awaitable
from typing import Any

from tornado import httputil, routing, websocket

from agentic_nb.server.handlers import Endpoint, as_json, patterns
from agentic_nb.server.routing import Stream
from agentic_nb.spec.text import to_data

PROTOCOL = "agentic"


class _Upgrade(routing.PathMatches):
    def match(self, request: httputil.HTTPServerRequest) -> dict[str, Any] | None:
        is_upgrade = request.headers.get("Upgrade", "").lower() == "websocket"
        return super().match(request) if is_upgrade and request.method == "GET" else None


def rules(
    base: str, http: type, socket: type, given: dict[str, Any], with_the_editor: bool
) -> list[Any]:
    """For tornado. A stream has one address, whichever way it is asked for."""
    found: list[Any] = []
    for pattern, routes in patterns(with_the_editor):
        arguments = given | {"routes": routes}
        if "GET" in routes and routes["GET"].hints["return"] == Stream:
            found.append(routing.Rule(_Upgrade(base + pattern), socket, arguments))
        found.append((base + pattern, http, arguments))
    return found


class SocketEndpoint(Endpoint, websocket.WebSocketHandler):
    async def prepare(self) -> None:
        self._sending: asyncio.Task[None] | None = None
        self._held = contextlib.AsyncExitStack()
        self.start_watching()
        self._stream: Stream = await self.call_route(await self.admit(self.route))
        await self._held.enter_async_context(self.holding(self._stream))

    async def get(self, *given: Any, **parts: Any) -> None:
        try:
            await websocket.WebSocketHandler.get(self)  # Until the socket closes.
        finally:
            if self._sending:
                self._sending.cancel()
                await asyncio.wait([self._sending])
            await self._held.aclose()

    def select_subprotocol(self, subprotocols: list[str]) -> str | None:
        return PROTOCOL if PROTOCOL in subprotocols else None

    def open(self, *given: str, **parts: str) -> None:
        self._sending = asyncio.create_task(self._send())

    def on_message(self, message: str | bytes) -> Awaitable[None] | None:
        return None

    @property
    def max_message_size(self) -> int:
        return 1024

    async def _send(self) -> None:
        code = 1011
        try:
            with contextlib.suppress(websocket.WebSocketClosedError):
                async for messages in self._stream:
                    for message in messages:
                        await self.write_message(
                            as_json({"id": message.id, **to_data(message.data)})
                        )
                    if not messages:
                        self.ping()
                code = 1000
        finally:
            self.close(code)
