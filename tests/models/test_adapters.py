"""The real SDKs against a loopback server, through each adapter."""

import json

import pytest

from tests.support.model_server import Raw, Stopped
from tests.support.workflows import run

TEXT = "steps: [{name: a, prompt: Hello}]"
TYPED = "steps: [{name: a, prompt: Hello, outputs: {label: [bug, other], urgent: boolean}}]"
GOOD = {"label": "bug", "urgent": False}
KEY = "sk-canary-0123456789abcdef"


def test_a_text_reply(any_model, protocol):
    finished = run(TEXT)
    assert finished.steps["a"].result == "You said: Hello"
    assert (finished.usage.calls, finished.usage.input_tokens, finished.usage.tokens) == (1, 10, 15)
    assert not finished.placeholder
    [request] = any_model.received
    assert (request.protocol, request.body["model"]) == (protocol, "test")
    assert (
        set(request.body)
        == {
            "chat": {"model", "messages"},
            "responses": {"model", "instructions", "input", "store"},
            "messages": {"model", "system", "messages", "max_tokens"},
        }[protocol]
    )
    assert not request.body.get("store")


def test_params(any_model, protocol):
    run("steps: [{name: a, prompt: Hi, system: Be ${'dry'}, params: {max_tokens: 99, seed: 1}}]")
    [request] = any_model.received
    limit = {"responses": "max_output_tokens"}
    assert request.body[limit.get(protocol, "max_tokens")] == 99
    assert (request.body["seed"], request.system) == (1, "Be dry")


def test_openais_own_chat_models_get_the_newer_name_for_the_limit(model):
    run("steps: [{name: a, model: 'openai:gpt-6-luna', prompt: Hi, params: {max_tokens: '99'}}]")
    assert model.received[0].body["max_completion_tokens"] == 99
    assert "max_tokens" not in model.received[0].body


@pytest.mark.parametrize("params", ["{max_tokens: -5}", "{max_output_tokens: lots}", "{n: 0.5}"])
def test_a_count_among_the_params_is_checked(model, params):
    assert "whole number" in run(f"steps: [{{name: a, prompt: Hi, params: {params}}}]").error
    assert not model.received


def wire_format(request):
    body = request.body
    if "response_format" in body:
        return body["response_format"]["json_schema"]
    return (body.get("text") or body.get("output_config") or {}).get("format")


def test_declared_outputs_travel_as_a_strict_schema(any_model):
    any_model.script(GOOD | {"extra": 1})
    assert run(TYPED).steps["a"].outputs == GOOD
    sent = wire_format(any_model.received[0])
    assert sent.get("strict", True)
    assert sent["schema"]["properties"]["label"]["enum"] == ["bug", "other"]


@pytest.mark.parametrize(
    "declared", ["word", "object", "{type: object, properties: {note: {type: string}}}"]
)
def test_a_loose_schema_is_not_narrowed(any_model, protocol, declared):
    any_model.script({"x": {"any": "thing"}})
    finished = run(f"steps: [{{name: a, prompt: Hi, outputs: {{x: {declared}}}}}]")
    assert finished.steps["a"].outputs == {"x": {"any": "thing"}}
    sent = wire_format(any_model.received[0])
    assert sent is None if protocol == "messages" else sent["strict"] is False


def test_an_optional_field_stays_optional_even_where_the_schema_is_ignored(any_model, protocol):
    schema = {
        "type": "object",
        "properties": {"name": {"type": "string"}, "note": {"type": "string"}},
        "required": ["name"],
        "additionalProperties": False,
    }
    any_model.script({"x": {"note": "Nameless"}}, {"x": {"name": "Ada"}})
    finished = run({"steps": [{"name": "a", "prompt": "Hi", "outputs": {"x": schema}}]})
    assert finished.steps["a"].outputs == {"x": {"name": "Ada"}}
    request = any_model.received[0]
    assert json.dumps(schema) in request.prompt
    sent = wire_format(request)
    assert sent is None if protocol == "messages" else sent["strict"] is False


def test_an_invalid_reply_is_repaired_with_its_history_intact(any_model, protocol):
    any_model.script({"label": "feature", "urgent": "no"}, GOOD)
    finished = run(TYPED)
    assert (finished.steps["a"].result, finished.usage.calls) == (GOOD, 2)
    first, second = any_model.received
    assert second.turns[0] == first.turns[0]
    assert '"label" must be one of' in second.turns[-1]["content"]
    assert '"urgent" must be a boolean' in second.turns[-1]["content"]
    assert ("feature" if protocol == "chat" else "opaque") in json.dumps(second.turns[1:-1])


def test_repairs_are_bounded(any_model):
    finished = run(TYPED)
    assert (finished.status, len(any_model.received)) == ("failed", 3)
    assert "after 2 repairs" in finished.error


@pytest.mark.parametrize("workflow", [TEXT, TYPED])
@pytest.mark.parametrize(("how", "words"), [("truncated", "max_tokens"), ("refused", "refused")])
def test_an_unfinished_reply_is_never_a_success(any_model, workflow, how, words):
    any_model.script(Stopped(how, json.dumps(GOOD)))
    assert words in run(workflow).steps["a"].error


def test_truncation_is_caught_where_a_server_does_not_report_it(server, monkeypatch):
    server.configure("responses", monkeypatch)
    assert "cut off" in run("steps: [{name: a, prompt: Hi, params: {max_tokens: 5}}]").error


def test_an_empty_reply_is_no_success(any_model):
    any_model.script("  ")
    assert "empty" in run(TEXT).error


@pytest.mark.parametrize("reply", [Raw(400, {"error": {"message": f"bad {KEY}"}}), f"Use {KEY}"])
def test_a_key_that_the_server_echoes_is_hidden(any_model, monkeypatch, reply):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    any_model.script(reply)
    finished = run(TEXT)
    assert KEY in str(any_model.received[0].headers)
    shown = f"{finished.error} {finished.steps['a'].result} {finished._repr_html_()}"
    assert KEY not in shown
    assert "[redacted]" in shown
