"""A request's own span, metric and line in the log."""

from collections.abc import Mapping
from typing import Any

from tornado.httputil import HTTPServerRequest

from agentic_nb.server.routing import PREFIX, Route
from agentic_nb.settings.schema import Values
from agentic_nb.telemetry.context import log
from agentic_nb.telemetry.metrics import metrics


class RequestWatch:
    """It names the route and not the path, which a client chooses."""

    def __init__(self, route: Route | None, request: HTTPServerRequest, values: Values) -> None:
        self._request, self._values = request, values
        self._method, self._path = (route.method, PREFIX + route.path) if route else ("other",) * 2
        self._is_routine = route is None or route.is_probe or route.is_for_the_editor
        self._span: Any = None
        self.headers: Mapping[str, str] = {}
        if values.tracing and not self._is_routine:
            from agentic_nb.telemetry import exporting

            self._span = exporting.tracer().start_span(
                f"{self._method} {self._path}",
                exporting.context_from(request.headers),
                exporting.trace.SpanKind.SERVER,
                {"http.request.method": self._method, "http.route": self._path},
            )
            self.headers = exporting.headers_for(self._span)

    def end(self, status: int) -> None:
        seconds = self._request.request_time()
        if self._span:
            self._span.set_attribute("http.response.status_code", status)
            self._span.end()
        if self._values.metrics:
            metrics().take(("request_seconds", (self._method, self._path, str(status)), seconds))
        if not self._is_routine:
            fields = {"event": "request", "route": self._path, "code": status, "seconds": seconds}
            log.info("%s %s %d", self._method, self._path, status, extra={"fields": fields})
