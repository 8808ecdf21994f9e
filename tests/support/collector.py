"""A loopback receiver of OTLP over HTTP."""

import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
TRACEPARENT = f"00-{TRACE}-{CALLER}-01"


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict
    failed: bool


class Collector(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.spans, self.raw = [], b""
        self.variables = {
            "AGENTIC_TRACING": "1",
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
        }

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def named(self, name):
        return next(span for span in self.spans if span.name == name)

    def lineages(self):
        """Each span's name, after those of its ancestors."""
        by_id = {span.id: span for span in self.spans}

        def lineage(span):
            return (
                f"{lineage(by_id[span.parent])} > {span.name}"
                if span.parent in by_id
                else span.name
            )

        return sorted(map(lineage, self.spans))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.raw += (body := self.rfile.read(int(self.headers["Content-Length"])))
        resources = ExportTraceServiceRequest.FromString(body).resource_spans
        for span in (s for r in resources for scope in r.scope_spans for s in scope.spans):
            values = {a.key: getattr(a.value, a.value.WhichOneof("value")) for a in span.attributes}
            ids = (each.hex() for each in (span.trace_id, span.span_id, span.parent_span_id))
            self.server.spans.append(Span(span.name, *ids, values, span.status.code == 2))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *words):
        pass
