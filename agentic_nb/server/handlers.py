"""Carries requests to their routes. Who may ask is up to the subclasses: Jupyter's, or our own."""

import contextlib
import inspect
import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pydantic import ValidationError
from tornado import iostream, web

from agentic_nb import host
from agentic_nb.errors import Problem
from agentic_nb.server import routes as routes
from agentic_nb.server.folders import served_in
from agentic_nb.server.refusals import Refusal, as_refusal, malformed, refusal, too_many
from agentic_nb.server.routing import PREFIX, ROUTES, Message, Reply, Request, Route, Stream
from agentic_nb.server.service import Service
from agentic_nb.server.watching import RequestWatch
from agentic_nb.spec.text import to_data
from agentic_nb.telemetry.context import log

_MOST_STREAMS = 500
_DRAINED_BYTES = 64 * 2**20  # Past the limit. A client that is cut off may not see the refusal.


def as_json(value: Any) -> str:
    return json.dumps(to_data(value), separators=(",", ":"))


def patterns(with_the_editor: bool) -> Iterator[tuple[str, dict[str, Route]]]:
    """Each path with its routes by method. One that is spelt out comes before any with a gap."""
    by_path: dict[str, dict[str, Route]] = {}
    for route in (each for each in ROUTES if with_the_editor or not each.is_for_the_editor):
        by_path.setdefault(route.path, {})[route.method] = route
    for path in sorted(by_path, key=lambda path: "{" in path):
        yield re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(PREFIX + path)), by_path[path]


class Endpoint(web.RequestHandler):
    """What plain requests and WebSockets have in common."""

    def initialize(self, service: Callable[[], Service], routes: Mapping[str, Route]) -> None:
        self._service = service
        self.route = routes.get(self.request.method or "")
        if self.request.method == "HEAD" and (probe := routes.get("GET")) and probe.is_probe:
            self.route = probe  # As load balancers ask.
        self.methods = list(routes)
        self._watch: RequestWatch | None = None

    async def admit(self, route: Route | None) -> str:
        """Who is asking. Raises if they may not."""
        raise NotImplementedError

    def folder(self) -> Path:
        raise NotImplementedError

    def is_for_the_route(self, parameter: str) -> bool:
        return True

    async def call_route(self, user: str, body: bytes = b"") -> Any:
        if (route := self.route) is None:
            if not self.methods:
                raise refusal(404, "There is no such route.", f"See {PREFIX}/openapi.json.")
            problem = Problem(f"This takes {' or '.join(self.methods)}.")
            raise Refusal(405, problem, headers={"Allow": ", ".join(self.methods)})
        service, folder = self._service(), self.folder()
        host.served.set(served_in(folder, service.switched.get(folder, {})))
        trace = self._watch.headers if self._watch else {}
        arguments = {**self.path_kwargs, **self._models(route, body)}
        request = Request(service, user, self.request.headers, trace)
        if inspect.iscoroutinefunction(route.function):
            return await route.function(request, **arguments)
        return await service.in_thread(route.function, request, **arguments)

    def start_watching(self) -> None:
        self._watch = RequestWatch(self.route, self.request, self._service().limits)
        for name, value in self._watch.headers.items():
            self.set_header(name, value)

    @contextlib.asynccontextmanager
    async def holding(self, stream: Stream) -> AsyncIterator[None]:
        assert isinstance(stream, AsyncGenerator)
        if (service := self._service()).open_streams >= _MOST_STREAMS:
            raise too_many(f"The server has {_MOST_STREAMS} streams open.", 5)
        service.open_streams += 1
        try:
            yield
        finally:
            service.open_streams -= 1
            await stream.aclose()

    def _models(self, route: Route, body: bytes) -> dict[str, Any]:
        models, part = {}, "query"
        try:
            if model := route.hints.get(part):
                names = filter(self.is_for_the_route, self.request.query_arguments)
                models[part] = model.model_validate({n: self.get_query_argument(n) for n in names})
            if model := route.hints.get(part := "body"):
                models[part] = model.model_validate_json(
                    body.removeprefix(b"\xef\xbb\xbf") or b"{}"
                )
        except ValidationError as error:
            raise malformed(error, part, route.hints[part].model_fields) from None
        return models

    def decode_argument(self, value: bytes, name: str | None = None) -> str:
        return value.decode(errors="replace")

    def log_exception(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if not (as_refusal(error) or isinstance(error, web.HTTPError)):
            log.error("%s failed", unquote(self.request.path), exc_info=error)

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", (None, None))[1]
        reason = getattr(error, "log_message", None) or self._reason
        refused = as_refusal(error) or refusal(status_code, f"{reason.rstrip('.')}.")
        self.set_status(refused.status)
        for name, value in {
            **refused.headers,
            **(self._watch.headers if self._watch else {}),
        }.items():
            self.set_header(name, value)
        self.finish_as(as_json(refused.body), "application/json")

    def finish_as(self, content: str | bytes | None, kind: str) -> None:
        self.set_header("Content-Type", kind)
        self.finish(content)

    def on_finish(self) -> None:
        if self._watch:
            self._watch.end(self.get_status())

    def compute_etag(self) -> None:
        return None


@web.stream_request_body
class HttpEndpoint(Endpoint):
    """Nothing of a body is kept until its sender is admitted, nor past the limit."""

    async def prepare(self) -> None:
        self._pieces: list[bytes] = []
        self._refusal: Exception | None = None
        self._room, self._is_gone = 0, False
        try:
            self.start_watching()
            self._user = await self.admit(self.route)
            self._room = int(self._service().limits.request_mb * 2**20)
        except Exception as error:  # It is raised once the body has been read.
            self._refusal = error
        self.request.connection.set_max_body_size(self._room + _DRAINED_BYTES)  # type: ignore[union-attr]
        length = self.request.headers.get("Content-Length", "")
        if length.isdecimal() and float(length) > self._room + _DRAINED_BYTES:
            raise self._refusal or self._too_large()

    def data_received(self, chunk: bytes) -> None:
        self._room -= len(chunk)
        if self._room >= 0:
            self._pieces.append(chunk)
        else:
            self._pieces, self._refusal = [], self._refusal or self._too_large()

    async def get(self, **parts: str) -> None:
        if self._refusal:
            raise self._refusal
        answer = await self.call_route(self._user, b"".join(self._pieces))
        self.set_header("Cache-Control", "no-store")
        if isinstance(answer, AsyncIterator):
            return await self._stream(answer)
        reply = answer if isinstance(answer, Reply) else Reply(answer)
        self.set_status(reply.status)
        is_json = not isinstance(reply.data, bytes)
        content = await self._service().in_thread(as_json, reply.data) if is_json else reply.data
        return self.finish_as(content, reply.headers.get("Content-Type", "application/json"))

    post = put = delete = patch = head = get

    def on_connection_close(self) -> None:
        self._is_gone = True
        super().on_connection_close()

    async def _stream(self, stream: Stream) -> None:
        async with self.holding(stream):
            self.set_header("Content-Type", "text/event-stream")
            self.set_header("X-Accel-Buffering", "no")
            with contextlib.suppress(iostream.StreamClosedError):
                await self.flush()
                async for messages in stream:
                    if self._is_gone:
                        break
                    self.write("".join(map(_as_event, messages)) or ":\n\n")
                    await self.flush()  # Nothing more is read until the client has taken this.
        self.finish_as(None, "text/event-stream")

    def _too_large(self) -> Refusal:
        message = f"The request is over {self._service().limits.request_mb:g} MB."
        return refusal(413, message, "Use a dataset, or raise AGENTIC_REQUEST_MB.")


def _as_event(message: Message) -> str:
    number = "" if message.id is None else f"id: {message.id}\n"
    return f"{number}event: {message.type}\ndata: {as_json(message.data)}\n\n"
