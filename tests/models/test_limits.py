"""Request and token limits, which every step, run and thread shares."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agentic_nb.models import route, throttle
from agentic_nb.store import board
from tests.support.model_server import HANG, Stopped, error
from tests.support.workflows import batch, load, run, start, until, write


class Clock:
    """Time as the throttle sees it, which moves only when a test says so."""

    now = 1000.0


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in (throttle, board):
        monkeypatch.setattr(module, "monotonic", lambda: clock.now)
    return clock


async def settled_at(server, count):
    await until(lambda: len(server.received) >= count)
    await asyncio.sleep(0.1)
    return len(server.received) == count


async def test_runs_on_several_threads_share_one_request_limit(model, clock):
    write("agentic.toml", '[models."openai:test"]\nrequests_per_minute = 7')
    with ThreadPoolExecutor() as threads:
        runs = [threads.submit(run, batch(5)) for _ in range(3)]
        for expected in (7, 14, 15):
            assert await settled_at(model, expected)
            clock.now += 61
    assert [finished.result().status for finished in runs] == ["succeeded"] * 3


async def test_waiting_for_a_turn_is_not_timed(model, clock):
    write("agentic.toml", '[models."openai:test"]\nrequests_per_minute = 1')
    model.script("ok", "ok", HANG)
    started = start(batch(3, "timeout: 1, on_error: continue"))
    await until(lambda: model.received)
    await asyncio.sleep(1.2)
    for count in (2, 3):
        clock.now += 61
        assert await settled_at(model, count)
    await started.task
    assert started.steps["a"].result == ["ok", "ok", None]


async def test_numbered_endpoints_each_get_the_allowance(server, other_server, setenv, clock):
    write("agentic.toml", '[models."openai:x"]\nrequests_per_minute = 5')
    setenv(OPENAI_BASE_URL_0=server.address, OPENAI_BASE_URL_1=other_server.address)
    await load(batch(10, head="model: openai:x")).arun()
    assert len(server.received) == len(other_server.received) == 5


async def test_calls_in_the_queue_leave_a_model_that_asks_for_a_long_wait(model, clock):
    write("agentic.toml", '[models."openai:a"]\nrequests_per_minute = 1')
    limited = error(429, headers={"Retry-After": "100"})
    model.respond = lambda request: limited if request.body["model"] == "a" else "ok"
    clock.now = time.monotonic()
    finished = await load(batch(9, head="model: [openai:a, openai:b]")).arun()
    assert finished.steps["a"].model == ["openai:b"] * 9


async def test_another_model_has_its_own_limit(model, clock):
    write("agentic.toml", '[models."openai:test"]\nrequests_per_minute = 1')
    held_up = start(batch(2))
    assert (await load(batch(5, head="model: openai:other")).arun()).usage.calls == 5
    held_up.cancel()
    await held_up.task


async def test_the_token_limit_counts_what_was_really_used(model, clock):
    write("agentic.toml", '[models."openai:test"]\ntokens_per_minute = 3000')
    model.respond = lambda request: Stopped("complete", "ok", read=100, written=400)
    started = start(batch(8, "params: {max_tokens: 1000}"))
    assert await settled_at(model, 4)  # A fifth might take 1,000 more than the 2,000 used.
    clock.now += 61
    await started.task
    assert started.usage.tokens == 4000


async def test_a_call_larger_than_the_token_limit_goes_alone(model, clock):
    write("agentic.toml", '[models."openai:test"]\ntokens_per_minute = 10')
    started = start(batch(2))
    assert await settled_at(model, 1)
    clock.now += 61
    await started.task
    assert started.status == "succeeded"


async def test_retry_after_holds_back_other_runs(model):
    limited = error(429, headers={"Retry-After": "1"})
    model.respond = lambda request: limited if len(model.received) == 1 else "ok"
    first = start(batch(1))
    await until(lambda: first.steps["a"].calls)
    await asyncio.gather(first.task, start(batch(3)).task)
    assert all(request.at >= model.received[0].at + 1 for request in model.received[1:])


def test_concurrency_backs_off_on_429_and_recovers(model):
    in_flight, seen = set(), []

    def respond(request):
        if 30 <= len(model.received) < 50:
            return error(429)
        in_flight.add(request.prompt)
        seen.append(len(in_flight))
        time.sleep(0.03)
        in_flight.remove(request.prompt)
        return "ok"

    model.respond = respond
    run(batch(300)).check()
    assert max(seen[45:55]) <= 6
    assert max(seen[100:]) >= 8


async def test_a_blocking_run_is_not_stuck_behind_the_loop_that_it_froze(model):
    released = threading.Event()
    model.script(error(429), "ok")
    await start(batch(1)).task
    [traffic] = route.TRAFFIC.values()
    assert traffic.throttle.concurrency <= 2
    model.respond = lambda request: (request.prompt == "free" or released.wait(60)) and "ok"
    background = start(batch(5))
    await until(lambda: traffic.throttle.in_flight == 2)
    assert run("steps: [{name: a, prompt: free}]").status == "succeeded"
    released.set()
    await background.task
    assert traffic.throttle.in_flight == 0
