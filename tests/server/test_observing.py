"""A server's spans, metrics and log."""

import json

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.support.collector import CALLER, TRACE, TRACEPARENT, Collector
from tests.support.model_server import settings_for
from tests.support.serving import eventually


@pytest.fixture
def collector():
    with Collector() as running:
        yield running


def test_a_request_is_traced_measured_and_logged_across_its_worker(collector, serve, server):
    on = {"AGENTIC_METRICS": "1", "AGENTIC_LOG_FORMAT": "json", "OTEL_BSP_SCHEDULE_DELAY": "50"}
    api = serve(**on, **collector.variables, **settings_for("chat", server.address))
    body = {"workflow": "ask", "inputs": {"text": "A private question"}}
    reply = api.post("runs", json=body, headers={"traceparent": TRACEPARENT})
    eventually(lambda: len(collector.spans) >= 4)
    request = "POST /agentic/api/runs"
    assert collector.lineages()[-1] == f"{request} > invoke_workflow ask > step say > chat test"
    assert {span.trace for span in collector.spans} == {TRACE}
    assert collector.named(request).parent == CALLER
    assert collector.named(request).id in reply.headers["traceparent"]
    assert b"private" not in collector.raw

    families = text_string_to_metric_families(api.get(f"{api.url[:-12]}metrics").text)
    found = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert found["agentic_request_seconds_count", "200", "POST", "/agentic/api/runs"] == 1
    assert found["agentic_run_seconds_count", "succeeded", "ask"] == 1
    assert found["agentic_tokens_total", "output", "openai:test", "ask"] == 5

    lines = [json.loads(line) for line in api.log.read_text().splitlines()]
    assert reply.json()["id"] in [line.get("run_id") for line in lines]


def test_metrics_are_off_by_default(api):
    assert "AGENTIC_METRICS" in api.ask("GET", "metrics", status=404)["message"]
