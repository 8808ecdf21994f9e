import json
import subprocess
import sys

import pytest

from tests.support.collector import CALLER, TRACE, TRACEPARENT, Collector
from tests.support.commands import cli
from tests.support.kernels import write_notebook
from tests.support.model_server import calls
from tests.support.workflows import write

WORKFLOW = """
name: w
inputs: {token: {secret: true, default: hunter2hunter2}}
steps:
  - {name: ask, agent: reviewer, prompt: "A private matter ${inputs.token}", tools: [json_load]}
  - {name: each, for_each: [1, 2], workflow: child.yaml, depends_on: ask}
  - {name: team, route: x, subtasks: [{name: part, agent: echo, task: hi}], depends_on: each}
  - {name: bad, assert: false, message: A private failure, depends_on: team}
"""
ECHOED = """
inputs: {token: {secret: true, default: hunter2hunter2}}
steps:
  - {name: use, tool: json_dump, inputs: {data: ${inputs.token}}}
  - {name: ask, prompt: Hi}
"""
RUN = "invoke_workflow w"


@pytest.fixture
def collector(setenv):
    with Collector() as running:
        setenv(**running.variables)
        yield running


def run_traced(model):
    write("w.yaml", WORKFLOW)
    write("child.yaml", "steps: [{name: inner, prompt: Hi}]")
    model.script(calls(json_load={"text": "[1]"}), "A private reply", "one", "two")
    assert cli("run w.yaml").returncode == 1


def test_spans_arrive_with_their_parents_and_without_content(collector, model, setenv):
    setenv(TRACEPARENT=TRACEPARENT)
    run_traced(model)
    agent, item = f"{RUN} > step ask > invoke_agent reviewer", f"{RUN} > step each > item"
    assert collector.lineages() == sorted(
        [
            *(RUN, f"{RUN} > step ask", agent, f"{agent} > execute_tool json_load"),
            *[f"{agent} > chat test", item, f"{item} > step inner"] * 2,
            *[f"{item} > step inner > chat test"] * 2,
            *(f"{RUN} > step {name}" for name in ("each", "team", "bad", "team > step part")),
            f"{RUN} > step team > step part > invoke_agent echo",
        ]
    )
    assert {span.trace for span in collector.spans} == {TRACE}
    assert collector.named(RUN).parent == CALLER
    assert [span.name for span in collector.spans if span.failed] == ["step bad", RUN]
    chats = [span for span in collector.spans if span.name == "chat test"]
    sent = {request.headers["traceparent"] for request in model.received}
    assert sent == {f"00-{TRACE}-{span.id}-01" for span in chats}
    assert chats[0].attributes["gen_ai.provider.name"] == "openai"
    assert chats[0].attributes["gen_ai.usage.output_tokens"] == 5
    assert b"private" not in collector.raw


def test_content_comes_when_asked_for_but_never_a_secret(collector, model, setenv):
    setenv(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")
    run_traced(model)
    [message] = json.loads(collector.named("chat test").attributes["gen_ai.input.messages"])
    assert message["parts"][0]["content"].startswith("A private matter")
    assert all(words in collector.raw for words in (b"private reply", b"private failure"))
    assert b"hunter2" not in collector.raw


def test_a_secret_stays_out_of_the_spans_of_tools_and_replies(collector, model, setenv):
    setenv(OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT="true")
    write("w.yaml", ECHOED)
    model.script("It is hunter2hunter2")
    assert cli("run w.yaml").returncode == 0
    tool, chat = collector.named("execute_tool json_dump"), collector.named("chat test")
    assert "[redacted]" in tool.attributes["gen_ai.tool.call.arguments"]
    assert "It is [redacted]" in chat.attributes["gen_ai.output.messages"]
    assert b"hunter2" not in collector.raw


def test_a_headless_notebook_sends_its_spans_before_its_kernel_ends(collector):
    write_notebook("n.ipynb", "%%workflow\nname: w\nsteps: [{name: a, assert: true}]")
    assert cli("run n.ipynb").returncode == 0
    assert collector.lineages() == [RUN, f"{RUN} > step a"]


OWN_PROVIDER = """
import agentic_nb
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider, export

trace.set_tracer_provider(provider := TracerProvider())
provider.add_span_processor(export.SimpleSpanProcessor(OTLPSpanExporter()))
tracer = trace.get_tracer("theirs")
query = tracer.start_as_current_span("query")(lambda: 1)
with tracer.start_as_current_span("job"):
    agentic_nb.loads("name: w\\nsteps: [{name: a, python: query}]").run()
    tracer.start_span("after").end()
"""


def test_a_programs_own_spans_go_above_and_below_ours(collector):
    subprocess.run([sys.executable, "-c", OWN_PROVIDER], check=True)
    step = f"job > {RUN} > step a"
    assert collector.lineages() == ["job", "job > after", f"job > {RUN}", step, f"{step} > query"]


def test_when_off_nothing_is_imported_or_sent(model):
    script = (
        "import sys, agentic_nb; agentic_nb.loads('steps: [{name: a, prompt: x}]').run();"
        "print([m for m in sys.modules if m.startswith(('opentelemetry.sdk', 'prometheus'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
    assert "traceparent" not in model.received[0].headers


def test_a_missing_package_is_named(setenv):
    setenv(AGENTIC_TRACING="1")
    script = "import sys; sys.modules['opentelemetry'] = None; from agentic_nb import __main__"
    write("w.yaml", "steps: [{name: a, assert: true}]")
    command = [sys.executable, "-c", script, "run", "w.yaml"]
    assert "`otel` extra" in subprocess.run(command, capture_output=True, text=True).stderr
