"""`agentic-nb serve`: the same routes without Jupyter, so with no kernel, terminal or file."""

import asyncio
import contextlib
import signal
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tornado import httpserver, netutil, web

from agentic_nb.errors import Invalid, Problem, WorkflowError
from agentic_nb.server import stored
from agentic_nb.server.gatekeeper import Gatekeeper
from agentic_nb.server.handlers import Endpoint, HttpEndpoint, patterns
from agentic_nb.server.refusals import Refusal
from agentic_nb.server.routing import PREFIX, Route
from agentic_nb.server.service import Service
from agentic_nb.server.sockets import SocketEndpoint, rules
from agentic_nb.settings.loading import load_settings
from agentic_nb.settings.schema import Values

_OPEN_FILES = 16_384  # Each queued run holds a lock, and each client a socket.
_HEADERS = "Authorization, X-API-Key, Content-Type, Last-Event-ID, traceparent, tracestate"


class _Guarded(Endpoint):
    async def admit(self, route: Route | None) -> str:
        if (route and route.is_probe) or self._is_preflight():
            return ""
        return await self._gatekeeper.admit(self.request)

    def folder(self) -> Path:
        return Path.cwd()

    def set_default_headers(self) -> None:
        self.clear_header("Server")
        self.set_header("X-Content-Type-Options", "nosniff")
        self.set_header("Vary", "Origin")
        if (origin := self.request.headers.get("Origin")) and self._gatekeeper.allows_origin(
            origin
        ):
            self.set_header("Access-Control-Allow-Origin", origin)
            self.set_header("Access-Control-Expose-Headers", "Retry-After, traceparent")

    def _is_preflight(self) -> bool:
        is_allowed = self._gatekeeper.allows_origin(
            origin := self.request.headers.get("Origin", "")
        )
        return self.request.method == "OPTIONS" and bool(origin) and is_allowed

    @property
    def _gatekeeper(self) -> Gatekeeper:
        gatekeeper: Gatekeeper = self.settings["gatekeeper"]
        return gatekeeper


class _Http(HttpEndpoint, _Guarded):
    SUPPORTED_METHODS = (*HttpEndpoint.SUPPORTED_METHODS, "TRACE", "QUERY")
    trace = query = HttpEndpoint.get

    async def options(self, **parts: str) -> None:
        if not self._is_preflight():
            return await self.get()
        self.set_header("Access-Control-Allow-Methods", ", ".join(self.methods))
        self.set_header("Access-Control-Allow-Headers", _HEADERS)
        self.set_header("Access-Control-Max-Age", 600)
        return self.set_status(204)


class _Socket(SocketEndpoint, _Guarded):
    def check_origin(self, origin: str) -> bool:
        return True  # The gatekeeper has.


async def serve(host: str, port: int, allows_edits: bool, tell: Callable[[str], None]) -> None:
    """Until it is signalled."""
    settings = load_settings()
    try:
        gatekeeper = Gatekeeper(settings)
        stored.shared_store(settings).check()
    except Refusal as refused:
        raise WorkflowError(*refused.body.problems) from None
    except Invalid as fault:
        raise WorkflowError(Problem(f"The server {fault.message}", fault.remedy)) from None
    _start_telemetry(settings.values)
    _allow_more_files()
    service, sockets = Service(settings.values, allows_edits), _listen(host, port)
    server = httpserver.HTTPServer(_application(service, gatekeeper), idle_connection_timeout=120)
    server.add_sockets(sockets)
    stopped = asyncio.Event()
    with contextlib.suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task.
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    try:
        await service.pool.ping(Path.cwd(), 30)
        if key := gatekeeper.made_key:
            tell(f"AGENTIC_API_KEY is not set, so the key until it stops is {key}")
        shown = f"[{host}]" if ":" in host else host
        tell(f"Serving on http://{shown}:{sockets[0].getsockname()[1]}{PREFIX}/")
        await stopped.wait()
    finally:
        server.stop()
        await service.close()
        await asyncio.sleep(0.1)  # For those who waited on a run to get its status.
        await server.close_all_connections()


def _application(service: Service, gatekeeper: Gatekeeper) -> web.Application:
    given: dict[str, Any] = {"service": lambda: service}
    metrics = dict(patterns(False))[f"{PREFIX}/metrics"]
    return web.Application(
        [
            *rules("", _Http, _Socket, given, with_the_editor=False),
            ("/metrics", _Http, given | {"routes": metrics}),  # Where Prometheus looks.
            (".*", _Http, given | {"routes": {}}),
        ],
        gatekeeper=gatekeeper,
        log_function=lambda handler: None,
    )


def _start_telemetry(values: Values) -> None:
    """A missing package stops the server now, and not each request."""
    from agentic_nb.telemetry import logs, metrics

    if values.log_format:
        logs.log_to_stderr(values.log_format)
    if values.metrics:
        metrics.metrics()
    if values.tracing:
        from agentic_nb.telemetry import exporting

        exporting.tracer()


def _listen(host: str, port: int) -> list[socket.socket]:
    try:
        return netutil.bind_sockets(port, host, backlog=2048)
    except (OSError, OverflowError) as error:
        message = f"Can't listen on {host}, port {port}: {getattr(error, 'strerror', error)}."
        raise WorkflowError(Problem(message, "Choose another with --port.")) from None


def _allow_more_files() -> None:
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, most), hard))
