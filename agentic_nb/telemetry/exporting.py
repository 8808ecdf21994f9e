"""Where spans go: to the program's own OpenTelemetry set-up, or else over OTLP."""

import os
from collections.abc import Mapping
from functools import cache

from agentic_nb.errors import missing_extra
from agentic_nb.version import __version__

try:
    from opentelemetry import context, propagate, trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
except ImportError:
    raise missing_extra("AGENTIC_TRACING", "otel") from None

__all__ = ["context", "trace"]  # For those who need the error above, if they are missing.

_QUEUED_SPANS = 100_000  # The SDK's 2,048 would drop most of a quick batch.


def tracer() -> trace.Tracer:
    theirs = trace.get_tracer_provider()
    provider = _own_provider() if isinstance(theirs, trace.ProxyTracerProvider) else theirs
    return provider.get_tracer("agentic_nb", __version__)


@cache
def _own_provider() -> TracerProvider:
    """It is not made the global one, which can be set only once."""
    resource = Resource.create()
    if str(resource.attributes.get("service.name")).startswith("unknown_service"):
        resource = resource.merge(Resource({"service.name": "agentic-nb"}))
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), _QUEUED_SPANS))
    return provider


def surrounding_context() -> context.Context:
    """The caller's span, or else the one that started this process."""
    if trace.get_current_span().get_span_context().is_valid:
        return context.get_current()
    names = ("traceparent", "tracestate")
    return context_from({name: os.environ.get(name.upper(), "") for name in names})


def context_from(headers: Mapping[str, str]) -> context.Context:
    return propagate.extract(headers, context.get_current())


def headers_for(span: trace.Span) -> dict[str, str]:
    """Without baggage, which is not for a model's provider to see."""
    headers: dict[str, str] = {}
    propagate.inject(headers, trace.set_span_in_context(span, context.Context()))
    return headers
