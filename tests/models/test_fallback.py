"""Chains, and the circuit breaker."""

import json
import threading
import time

import pytest

from agentic_nb.models import breaker, route, router
from tests.support.model_server import HANG, Stopped, error, server_entry
from tests.support.workflows import batch, run, start, until, write

ASK = "steps: [{name: a, prompt: Hello}]"
BOTH = "model: [first:x, second:y]"


@pytest.fixture
def first(server, other_server):
    entries = server_entry("first", server.address, api="messages")
    write("agentic.toml", entries + server_entry("second", other_server.address))
    return server


@pytest.fixture
def second(first, other_server):
    return other_server


@pytest.mark.parametrize(
    ("reply", "tries"),
    [
        (error(500), 4),
        (error(429), 4),
        (error(429, headers={"Retry-After": "60"}), 1),
        (error(401), 1),
        (error(400), 1),
        (error(400, "prompt is too long"), 1),
    ],
)
def test_the_next_model_answers_and_every_view_says_so(first, second, reply, tries):
    first.respond = lambda request: reply
    finished = run(f"{BOTH}\n{ASK}\noutputs: {{by: '${{steps.a.model}}'}}")
    assert finished.outputs["by"] == finished.steps["a"].model == "second:y"
    assert len(first.received) == tries
    assert "second:y stood in for 1 call, because first:x " in finished._repr_html_()


def test_a_dead_endpoint_is_left_at_once(server, dead_address):
    write(
        "agentic.toml", server_entry("first", dead_address) + server_entry("second", server.address)
    )
    step = run(f"{BOTH}\n{ASK}").steps["a"]
    assert [(call.model, bool(call.error)) for call in step.calls] == [
        ("first:x", True),
        ("second:y", False),
    ]


def test_a_model_that_hangs_is_left_after_one_timeout(first, second, setenv):
    setenv(AGENTIC_REQUEST_TIMEOUT="0.3")
    first.respond = lambda request: HANG
    calls = run(f"{BOTH}\n{ASK}").check().steps["a"].calls
    assert [call.model for call in calls[:2]] == ["first:x", "second:y"]
    assert "silent for 0.3 s" in calls[0].error


def test_a_pinned_model_falls_back_to_nothing_else(first, second, setenv):
    setenv(AGENTIC_MODEL="second:y", AGENTIC_MODEL_TIER_1="second:y")
    first.respond = lambda request: error(401)
    assert run("steps: [{name: a, agent: tier1_x, prompt: Hi, model: 'first:x'}]").error
    assert not second.received


@pytest.mark.parametrize("reply", [Stopped("refused", "No."), error(400, code="content_filter")])
def test_a_refusal_is_not_taken_to_another_model(first, second, reply):
    first.respond = lambda request: reply
    assert "first:x refused" in run(f"{BOTH}\n{ASK}").error
    assert not second.received


def test_an_exhausted_chain_tells_what_each_model_said(first, second, setenv):
    setenv(AGENTIC_REQUEST_RETRIES="1")
    first.respond = lambda request: error(401, "bad key")
    second.respond = lambda request: error(500, "on fire")
    lines = run(f"model: first:x, gemini:z, second:y\n{ASK}").steps["a"].error.splitlines()
    assert lines[0] == "No model answered."
    assert lines[1].startswith("- first:x answered 401: bad key. Check FIRST_API_KEY.")
    assert lines[2:] == [
        "- gemini:z needs GEMINI_API_KEY, which is not set.",
        "- second:y answered 500: on fire. Tried 2 times.",
    ]


@pytest.mark.parametrize("reply", [error(401), error(400), error(500)])
def test_a_broken_model_is_not_tried_on_every_row(first, second, reply):
    first.respond = lambda request: reply
    finished = run(batch(300, head=BOTH)).check()
    assert set(finished.to_frame("a")["model"]) == {"second:y"}
    assert len(first.received) <= 50


def test_one_models_outage_does_not_block_its_neighbour(model):
    model.respond = lambda request: error(500) if request.body["model"] == "a" else "ok"
    assert run(batch(50, head="model: [openai:a, openai:b]")).steps["a"].result == ["ok"] * 50


def test_a_repair_can_move_to_another_protocol(first, second):
    first.script({"n": "many"}, error(401))
    second.script({"n": 1})
    step = run(f"{BOTH}\nsteps: [{{name: a, prompt: Hi, outputs: {{n: integer}}}}]").steps["a"]
    assert (step.result, step.model) == ({"n": 1}, "second:y")
    assert second.received[0].turns[1] == {"role": "assistant", "content": '{"n": "many"}'}
    assert "opaque" not in json.dumps(second.received[0].body)


async def test_the_breaker_outlasts_a_run_and_lets_one_probe_through(first, second, monkeypatch):
    monkeypatch.setattr(breaker, "COOL_DOWN", 1000)
    first.respond = lambda request: error(500)
    await start(batch(3, "concurrency: 1", BOTH)).task
    assert len(first.received) == breaker.FAILURES_TO_OPEN
    await start(batch(20, head=BOTH)).task
    assert len(first.received) == breaker.FAILURES_TO_OPEN

    monkeypatch.setattr(breaker, "COOL_DOWN", 0)
    recovered = threading.Event()
    first.respond = lambda request: recovered.wait(60) and "back"
    probing = start(batch(20, head=BOTH))
    await until(lambda: len(probing.steps["a"].calls) == 19)
    recovered.set()
    await probing.task
    assert probing.steps["a"].model.count("first:x") == 1

    after = start(batch(20, head=BOTH))
    await after.task
    assert after.steps["a"].result == ["back"] * 20


async def test_a_cancelled_probe_does_not_leave_the_breaker_stuck(model, setenv):
    setenv(AGENTIC_REQUEST_RETRIES="4")
    model.respond = lambda request: error(500)
    await start(ASK).task
    [traffic] = route.TRAFFIC.values()
    assert traffic.breaker.is_open
    released = threading.Event()
    model.respond = lambda request: released.wait(60) and "ok"
    probing = start(ASK)
    await until(lambda: len(model.received) == 6)
    probing.cancel()
    await probing.task
    released.set()
    again = start(ASK)
    await again.task
    assert again.status == "succeeded"


def test_a_batch_with_no_fallback_waits_out_an_outage_on_few_requests(model, monkeypatch):
    monkeypatch.setattr(breaker, "SHORT_COOL_DOWN", 0.2)
    monkeypatch.setitem(router.FIRST_PATIENCE, router.Kind.DOWN, 0)
    outage = []

    def respond(request):
        if request.prompt == "50" and not outage:
            outage.append(time.monotonic() + 1)
        return error(503) if outage and time.monotonic() < outage[0] else "ok"

    model.respond = respond
    assert run(batch(200)).steps["a"].result == ["ok"] * 200
    assert len(model.received) < 200 + 50
