import json
import logging

from prometheus_client import REGISTRY

from agentic_nb.telemetry import metrics
from tests.support.commands import cli
from tests.support.model_server import error
from tests.support.workflows import run, write

NOISY = "import logging\ndef noisy():\n    logging.getLogger('theirs').warning('two\\nlines')"


def test_json_logs_are_all_that_stderr_has(setenv):
    setenv(AGENTIC_LOG_FORMAT="json")
    write("noise.py", NOISY)
    write("w.yaml", "steps: [{name: a, python: 'noise:noisy'}]")
    done = cli("run w.yaml --json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert {line["run_id"] for line in lines} == {json.loads(done.stdout)["id"]}
    assert [line.get("event") or line["message"] for line in lines] == [
        *("run_started", "step_started", "two\nlines", "step_ended", "run_ended")
    ]


def test_with_the_programs_own_logging_each_line_names_its_run(caplog, model):
    caplog.set_level(logging.DEBUG, "agentic_nb")
    finished = run("steps: [{name: a, prompt: A private matter, verify: {condition: false}}]")
    lines = [record.getMessage() for record in caplog.records if record.name == "agentic_nb"]
    assert all(line.startswith(f"[run {finished.id}] ") for line in lines)
    assert f"[run {finished.id}] model_called a openai:test" in lines
    assert any("needs a person" in line for line in lines)
    assert not any("private" in line for line in lines)


def test_no_log_line_holds_a_key_or_a_secret_input(caplog, model, setenv):
    caplog.set_level(logging.DEBUG, "agentic_nb")
    setenv(OPENAI_API_KEY="sk-hunter4" + "k" * 20)
    model.respond = lambda request: error(400, f"bad {request.headers['authorization']}")
    text = """
    inputs: {token: {secret: true}}
    steps:
      - {name: ask, prompt: Hi}
      - {name: use, tool: json_dump, inputs: {data: ${inputs.token}}}
      - {name: check, assert: false, message: "wrong ${inputs.token}"}
    """
    run(text, {"token": "hunter2hunter2"})
    logged = str([vars(record) for record in caplog.records])
    assert all(words in logged for words in ("bad Bearer [redacted]", "wrong [redacted]"))
    assert "hunter" not in logged


def test_metrics_count_what_a_run_did(setenv, model):
    setenv(AGENTIC_METRICS="1")
    run(
        """
        name: metered
        steps:
          - {name: a, for_each: [1, 2], prompt: Hi}
          - {name: b, tool: json_load, inputs: {text: "1"}, verify: {condition: false}}
        """
    )

    def value(name, **labels):
        return REGISTRY.get_sample_value(f"agentic_{name}", {"workflow": "metered", **labels})

    assert value("run_seconds_count", status="failed") == 1
    assert value("step_seconds_count", step="a", status="succeeded") == 1
    assert value("items_total", step="a", status="succeeded") == 2
    assert value("tokens_total", model="openai:test", kind="output") == 10
    assert value("escalations_total", kind="verification") == 1


def test_made_up_names_cannot_fill_the_memory(monkeypatch):
    monkeypatch.setattr(metrics, "_MOST_SERIES", 0)
    metrics.metrics().take(("tool_seconds", ("made_up", "failed"), 1))
    labels = {"tool": "other", "status": "other"}
    assert REGISTRY.get_sample_value("agentic_tool_seconds_count", labels) == 1
