"""Retries, and the failures that no retry would mend."""

import asyncio
import itertools
import random
import threading
import time
from email.utils import formatdate

import pytest

from agentic_nb.models import router
from tests.support.model_server import HANG, HANG_UP, Raw, Stopped, error
from tests.support.workflows import batch, run, start, until, watched, write

ASK = "steps: [{name: a, prompt: Hello}]"
PASSING = {
    "429": error(429),
    "500": error(500),
    "529": error(529),
    "408": error(408),
    "hang": HANG,
    "hang-up": HANG_UP,
    "cut": Stopped("complete", "wrong", breaks_off=True),
    "bad JSON": Raw(200, '{"choices": ['),
    "other shape": Raw(200, {"other": "shape"}),
    "proxy page": Raw(502, "<html>Bad gateway</html>"),
    "error with 200": Raw(200, {"error": {"message": "upstream died"}}),
    "Gemini's limit": Raw(429, [{"error": {"message": "check your plan and billing details"}}]),
}
LASTING = [
    (error(401, "bad key"), "_API_KEY"),
    (Raw(400, [{"error": {"message": "API key not valid. Please pass a valid API key."}}]), "_KEY"),
    (error(403, "forbidden"), "_API_KEY"),
    (error(400, "temperature is not supported"), "temperature"),
    (error(404, "no such model"), "model's name"),
    (error(429, "quota", code="insufficient_quota"), "no credit"),
    (error(400, "Your credit balance is too low"), "no credit"),
    (error(429, details={"error_code": "enforced_spend_limit_reached"}), "no credit"),
    (error(402), "no credit"),
    (error(429, headers={"Retry-After": "7200"}), "120 minutes"),
    (Raw(307, "", {"Location": "/v1/elsewhere"}), "_BASE_URL"),
]


@pytest.mark.parametrize("fault", PASSING)
def test_a_passing_fault_is_retried(any_model, setenv, fault):
    setenv(AGENTIC_REQUEST_TIMEOUT="0.3" if fault == "hang" else "60")
    replies = iter([PASSING[fault]])
    any_model.respond = lambda request: next(replies, "right")
    step = run(ASK).steps["a"]
    assert step.result == "right"
    assert step.calls[0].error


@pytest.mark.parametrize("streamed", [False, True])
async def test_a_thousand_items_come_right_when_a_fifth_of_calls_fail(any_model, setenv, streamed):
    setenv(AGENTIC_REQUEST_TIMEOUT="0.5")
    tries, faults = {}, []

    def respond(request):
        # Seeded by item and try, so that the order of arrival changes nothing.
        rng = random.Random(f"{request.prompt} {next(tries.setdefault(request.prompt, count()))}")
        number = int(request.prompt.split()[0])
        if rng.random() >= 0.2:
            return {"n": number}
        faults.append(number)
        uncounted = Stopped("complete", f'{{"n": {number}}}', counts=False)
        return rng.choice([*PASSING.values(), uncounted])

    count, any_model.respond = itertools.count, respond
    text = batch(1000, "outputs: {n: integer}, concurrency: 32")
    finished, _ = watched(text, selected="a" if streamed else None)
    await finished.execute()
    assert finished.steps["a"].outputs["n"] == list(range(1000)), finished.error
    assert len(faults) > 200
    assert finished.usage.calls == len(any_model.received)


def test_a_storm_of_429s_slows_a_batch_and_fails_none_of_it(model):
    lock, in_flight, storm = threading.Lock(), set(), range(20, 80)

    def respond(request):
        with lock:
            if len(model.received) in storm or len(in_flight) >= 4:
                return error(429)
            in_flight.add(request.prompt)
        time.sleep(0.005)
        in_flight.remove(request.prompt)
        return request.prompt

    model.respond = respond
    finished = run(batch(300, "concurrency: 64"))
    assert finished.steps["a"].result == [str(number) for number in range(300)]
    assert len(model.received) < 600


@pytest.mark.parametrize(
    "refusal",
    [
        lambda: error(429, headers={"Retry-After": "0.4"}),
        lambda: error(503, headers={"retry-after-ms": "400", "Retry-After": "99"}),
        lambda: error(429, headers={"Retry-After": formatdate(time.time() + 1.5, usegmt=True)}),
        lambda: error(429, details=[{"retryDelay": "0.4s"}]),
    ],
)
def test_retry_after_is_honoured(model, refusal):
    model.respond = lambda request: refusal() if len(model.received) == 1 else "ok"
    run(ASK).check()
    first, second = model.received
    assert second.at - first.at >= 0.4


@pytest.mark.parametrize("value", ["soon", "-5", "nan", ""])
def test_a_senseless_retry_after_is_ignored(model, value):
    model.script(error(429, headers={"Retry-After": value}), "ok")
    assert run(ASK).steps["a"].result == "ok"


def test_waits_grow_and_differ(model, monkeypatch):
    waits, sleep = [], asyncio.sleep
    monkeypatch.setattr(router, "LONGEST_DELAY", 1)
    monkeypatch.setattr(router, "FIRST_DELAY", 0.05)
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: waits.append(seconds) or sleep(seconds))
    model.script(*[error(500)] * 4, "ok")
    run(ASK).check()
    assert 0.15 < max(waits) <= 0.6
    assert all(wait != pytest.approx(0.4, abs=1e-4) for wait in waits)


def test_retries_are_bounded(model, setenv):
    setenv(AGENTIC_REQUEST_RETRIES="2")
    model.respond = lambda request: error(500, "overloaded")
    assert "openai:test answered 500: overloaded. Tried 3 times." in run(ASK).error
    assert len(model.received) == 3


def test_a_server_that_is_down_is_named_and_costs_nothing(setenv, dead_address):
    setenv(OPENAI_BASE_URL=f"{dead_address}/v1?key=hunter2")
    finished = run(f"model: openai:x\n{ASK}")
    assert f"could not be reached at {dead_address}" in finished.error
    assert "hunter2" not in finished.error
    assert (finished.usage.calls, finished.usage.cost) == (0, 0)


@pytest.mark.parametrize(("reply", "words"), LASTING)
def test_a_lasting_fault_is_not_retried_even_by_the_step(any_model, reply, words):
    any_model.respond = lambda request: reply
    assert words in run("steps: [{name: a, prompt: Hello, retry: 3}]").error
    assert len(any_model.received) == 1


@pytest.mark.parametrize(("reply", "words"), LASTING)
def test_a_lasting_fault_stops_a_tolerant_batch_at_once(model, reply, words):
    model.respond = lambda request: reply
    finished = run(batch(5000, "on_error: continue"))
    assert finished.status == "failed"
    assert "Stopped with 0 of 5,000 items done" in finished.error
    assert words in finished.error
    assert len(model.received) <= 16 + 2


def test_it_stops_a_batch_of_child_workflows_too(model):
    model.respond = lambda request: error(401)
    write("workflows/child.yaml", ASK)
    text = "steps: [{name: a, workflow: child, for_each: '${range(500)}', on_error: continue}]"
    assert run(text).status == "failed"
    assert len(model.received) <= 16


def test_credit_that_runs_out_midway_keeps_what_was_done(model):
    model.respond = lambda request: error(402) if int(request.prompt) >= 40 else "ok"
    finished = run(batch(1000, "on_error: continue, concurrency: 1"))
    assert list(finished.to_frame("a")["result"][:40]) == ["ok"] * 40
    assert len(model.received) == 41


def test_an_outage_stops_a_tolerant_batch(model, monkeypatch):
    monkeypatch.setitem(router.FIRST_PATIENCE, router.Kind.DOWN, 0.1)
    model.respond = lambda request: error(503)
    assert "Stopped with 0 of 1,000" in run(batch(1000, "on_error: continue")).error
    assert len(model.received) < 100


def test_bad_rows_that_fail_first_do_not_stop_the_good_ones(model):
    def respond(request):
        if int(request.prompt) < 6:
            return error(400, "this row is odd")
        time.sleep(0.1)
        return "ok"

    model.respond = respond
    finished = run(batch(30, "on_error: continue")).check()
    assert finished.steps["a"].result == [None] * 6 + ["ok"] * 24


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(400, code="context_length_exceeded"), "prompt too long"),
        (error(400, "prompt is too long: 250000 tokens > 200000 maximum"), "prompt too long"),
        (error(400, "request (9010 tokens) exceeds the available context size"), "too long"),
        (error(429, "Request too large for this model on tokens per min"), "prompt too long"),
        (Raw(413, "<html>"), "prompt too long"),
        (error(500, "image input is not supported - hint: mmproj"), "can't read an attachment"),
        (error(400, code="content_filter"), "refused"),
    ],
)
def test_a_fault_of_one_row_says_what_it_is_and_spares_the_rest(model, reply, words):
    model.respond = lambda request: reply if int(request.prompt) < 5 else "ok"
    finished = run(batch(6, "on_error: continue, concurrency: 1, retry: 2")).check()
    assert finished.steps["a"].result == [None] * 5 + ["ok"]
    assert words in finished.to_frame("a")["error"][0]
    assert len(model.received) == 6
    assert "5 of 6 items failed" in finished._repr_html_()
    assert words.rpartition(" ")[2] in finished._repr_html_()


def test_a_server_that_is_loading_its_model_is_waited_for(model, monkeypatch):
    monkeypatch.setitem(router.FIRST_PATIENCE, router.Kind.DOWN, 0)
    model.script(*[error(503, "Loading model")] * 7, "ok")
    assert run(ASK).steps["a"].result == "ok"


async def test_a_cancelled_run_stops_retrying(model):
    model.respond = lambda request: error(429, headers={"Retry-After": "60"})
    started = start(ASK)
    await until(lambda: started.steps["a"].calls)
    started.cancel()
    await started.task
    assert (started.status, len(model.received)) == ("cancelled", 1)


def test_no_test_can_leave_this_machine(setenv):
    setenv(OPENAI_BASE_URL="https://hosted.invalid/v1", AGENTIC_REQUEST_RETRIES="0")
    assert "Tests may not reach hosted.invalid" in run(f"model: openai:x\n{ASK}").error
