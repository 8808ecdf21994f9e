"""Opt in with `pytest tests/models/test_live.py --live http://127.0.0.1:8080`."""

import os

import pytest

from agentic_nb.events.kinds import ReplyGrew
from tests.support.model_server import server_entry, settings_for
from tests.support.workflows import batch, run, watched, write


@pytest.fixture(autouse=True)
def live_server(request, protocol, monkeypatch, isolated):
    address = request.config.getoption("--live")
    if not address:
        pytest.skip("needs --live URL")
    model = request.config.getoption("--live-model")
    for name, value in settings_for(protocol, address.removesuffix("/v1"), model).items():
        monkeypatch.setenv(name, value)


def test_text_and_declared_outputs():
    finished = run("""
        _small: &small {retry: 8, params: {max_tokens: 150}}
        steps:
          - {name: text, <<: *small, prompt: "What is the capital of France? Answer in one word."}
          - name: typed
            <<: *small
            for_each: [My card has not arrived., The transfer was declined.]
            prompt: "Classify this banking query: ${item}"
            outputs: {label: [card, transfer]}
    """).check()
    assert finished.steps["text"].result.strip()
    assert set(finished.steps["typed"].outputs["label"]) <= {"card", "transfer"}
    assert finished.usage.input_tokens > 0
    assert not finished.placeholder


def test_a_tool_loop():
    def get_time(city: str) -> str:
        """Gives the time in a city."""
        return "12:07"

    step = run(
        """
        steps:
          - name: a
            for_each: ${range(30)}
            concurrency: 2
            on_error: continue  # A tiny model gets it right only now and then.
            prompt: What time is it in Oslo? Use the get_time tool.
            tools: get_time
            params: {max_tokens: 150}
        """,
        get_time=get_time,
    ).steps["a"]
    answers = [step.result[call.item] for call in step.tool_calls if not call.error]
    assert any("12:07" in answer for answer in answers if answer)


def test_truncation_is_noticed():
    text = "steps: [{name: a, prompt: Tell a very long story., params: {max_tokens: 16}}]"
    assert "cut off" in run(text).error


def test_an_overlong_prompt_is_named():
    text = "steps: [{name: a, prompt: \"${'word ' * 150000}\", params: {max_tokens: 16}}]"
    assert "too long" in run(text).error


def test_it_stands_in_for_a_dead_endpoint(dead_address):
    write("agentic.toml", server_entry("dead", dead_address))
    live = os.environ["AGENTIC_MODEL"]
    more = "retry: 8, system: Answer in one word., params: {max_tokens: 150}"
    finished = run(batch(3, more, f"model: [dead:x, {live}]")).check()
    assert finished.steps["a"].model == [live] * 3


async def test_streaming():
    step = "{name: a, prompt: What is the capital of France?, retry: 8, params: {max_tokens: 150}}"
    streamed, _ = watched(f"steps: [{step}]")
    events = []
    streamed.events.subscribe(events.append)
    await streamed.execute()
    pieces = [event.text for event in events if isinstance(event, ReplyGrew) and not event.whole]
    assert len(pieces) > 1
    assert "".join(pieces).endswith(streamed.check().steps["a"].result)
    assert streamed.usage.output_tokens > 0
