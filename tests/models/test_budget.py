"""Spend, as the server counts it, never passes the cap."""

import itertools
import random
import threading

import pytest

from tests.support.model_server import HANG_UP, Stopped, error, server_entry
from tests.support.workflows import (
    batch,
    load,
    problems,
    refusal,
    run,
    start,
    statuses,
    until,
    write,
)

ASK = "steps: [{name: a, prompt: Hello}]"


class Till:
    """A provider that bills as much as it may: a token for each byte, at $2 in and $10 out."""

    def __init__(self, faulty=0.0, together=1):
        self.tokens = self.usd = 0
        self._faulty = faulty
        self._numbers = itertools.count()
        self._first_wave = threading.Barrier(together)
        self._lock = threading.Lock()

    def __call__(self, request):
        number = next(self._numbers)
        if number < self._first_wave.parties:
            self._first_wave.wait(60)
        rng = random.Random(number)
        read = len(f"{request.system}{request.prompt}".encode()) + 20
        written = rng.choice([request.max_tokens - 1, rng.randrange(1, request.max_tokens)])
        with self._lock:
            self.tokens += read + written
            self.usd += (read * 2 + written * 10) / 1e6
        reply = Stopped("complete", "ok", read=read, cached=0, written=written)
        if rng.random() < self._faulty:
            return rng.choice([HANG_UP, error(504), Stopped("complete", "ok", counts=False)])
        return reply


@pytest.fixture
def priced(any_model, protocol, setenv):
    name = "anthropic:claude-sonnet-5-6" if protocol == "messages" else "openai:gpt-6.2-sol"
    setenv(AGENTIC_MODEL=name)
    return any_model


@pytest.mark.parametrize("faulty", [0, 0.2])
@pytest.mark.parametrize(("unit", "cap"), [("usd", 0.5), ("tokens", 100_000), ("calls", 130)])
def test_fifty_calls_in_flight_stay_under_the_cap(priced, unit, cap, faulty):
    priced.respond = till = Till(faulty, together=50)
    more = "concurrency: 50, params: {max_tokens: 500}, on_error: continue"
    finished = run(batch(2000, more, f"budget: {{{unit}: {cap}}}"))
    spent = {"usd": till.usd, "tokens": till.tokens, "calls": len(priced.received)}[unit]
    assert cap * (0.75 if faulty else 0.98) < spent <= cap
    assert finished.status == "failed"
    assert finished.error.count("The budget of") == 1
    if not faulty:
        assert finished.usage.cost == pytest.approx(till.usd)
        assert list(finished.to_frame("a")["result"]).count("ok") == len(priced.received)


def test_without_max_tokens_the_budget_sets_a_limit(priced):
    priced.respond = till = Till()
    finished = run(batch(100, head="budget: {usd: 0.3}"))
    limits = [request.max_tokens for request in priced.received]
    assert (limits[0], finished.status) == (8192, "failed")
    assert limits[-1] < 8192
    assert 0.298 < till.usd <= 0.3


def test_calls_wait_while_only_holds_are_in_the_way(priced):
    finished = run(batch(60, "params: {max_tokens: 1000}", "budget: {usd: 0.025}"))
    assert (finished.status, finished.usage.calls) == ("succeeded", 60)


def test_a_reply_that_the_budget_cut_short_blames_the_budget(priced):
    priced.respond = lambda request: Stopped("truncated", "half", written=request.max_tokens)
    assert "The budget of 1,000 tokens" in run(f"budget: {{tokens: 1000}}\n{ASK}").error
    assert len(priced.received) == 1


@pytest.mark.parametrize("written", [0, None])
def test_half_a_count_is_no_count(priced, written):
    priced.respond = lambda request: Stopped("complete", "ok", written=written)
    finished = run(batch(50, "params: {max_tokens: 1000}", "budget: {tokens: 5000}"))
    assert (len(priced.received), finished.usage.cost) == (4, None)


def test_a_budget_that_is_met_exactly_is_no_failure(model):
    assert run(batch(5, head="budget: {calls: 5}")).status == "succeeded"
    assert model.received[0].max_tokens is None


def test_at_the_cap_nothing_more_starts_and_finished_work_is_kept(model):
    finished = run("""
        budget: {calls: 1}
        steps:
          - {name: a, prompt: One}
          - {name: b, prompt: Two, depends_on: a, on_error: continue, retry: 3}
          - {name: c, python: echo, depends_on: b}
        outputs: {first: '${steps.a.result}'}
    """)
    assert statuses(finished) == {"a": "succeeded", "b": "failed", "c": "skipped"}
    assert (finished.status, finished.outputs) == ("failed", {"first": "You said: One"})
    assert finished.error == "The budget of 1 call is used up. Raise `budget` to go on."


@pytest.mark.parametrize(
    ("reply", "step"),
    [
        (error(500), "prompt: Hi"),
        ("not JSON", "prompt: Hi, outputs: {n: integer}"),
        (Stopped("truncated"), "prompt: Hi, retry: 9"),
        ("ok", "prompt: Hi, loop_until: false, loop_max: 9"),
        ("ok", "workflow: child, for_each: [1, 2, 3, 4], on_error: continue"),
    ],
)
def test_retries_repairs_loops_and_children_count(model, reply, step):
    write("workflows/child.yaml", f"budget: {{calls: 50}}\n{ASK}")
    model.respond = lambda request: reply
    assert "budget of 2 calls" in run(f"budget: {{calls: 2}}\nsteps: [{{name: a, {step}}}]").error
    assert len(model.received) == 2


def test_a_childs_own_budget_stops_only_that_child(model):
    loop = "{name: a, prompt: Hi, loop_until: '${loop.round >= inputs.n}', loop_max: 9}"
    write("workflows/child.yaml", f"budget: {{calls: 2}}\ninputs: {{n: integer}}\nsteps: [{loop}]")
    step = "workflow: child, for_each: [1, 5, 2], inputs: {n: '${item}'}, on_error: continue"
    finished = run(f"steps: [{{name: a, {step}, concurrency: 1, retry: 1}}]").check()
    assert list(finished.to_frame("a")["status"]) == ["succeeded", "failed", "succeeded"]
    assert len(model.received) == 5


@pytest.mark.parametrize("params", ["{max_tokens: 500, n: 9}", "{max_completion_tokens: 4500}"])
def test_params_that_raise_the_worst_case_are_counted(model, params):
    text = f"budget: {{tokens: 4000}}\nsteps: [{{name: a, prompt: Hi, params: {params}}}]"
    assert "budget" in run(text).error
    assert not model.received


def test_tokens_that_a_gateway_adds_are_learnt(model):
    model.respond = lambda request: Stopped("complete", "ok", read=3000)
    finished = run(batch(9, "concurrency: 1, params: {max_tokens: 9}", "budget: {tokens: 10000}"))
    assert finished.usage.tokens <= 10_000


async def test_a_call_that_timed_out_counts_at_its_worst(priced):
    released = threading.Event()
    priced.respond = lambda request: released.wait(60) and "late"
    more = "params: {max_tokens: 1000}, timeout: 0.05, retry: 1000"
    started = start(batch(1, more, "budget: {tokens: 3000}"))
    await until(started.task.done)
    released.set()
    assert "2 calls with no reported usage" in started.error
    assert started.usage.cost is None


def test_a_dollar_cap_refuses_an_unpriced_model_before_anything_runs(model):
    write("workflows/child.yaml", ASK)
    for steps in (ASK, "steps: [{name: a, workflow: child}]"):
        assert '[models."openai:test"]' in refusal(f"budget: {{usd: 5}}\n{steps}")
    assert "price is unknown" in run(f"budget: {{usd: 5}}\nmodel: openai:${{1}}\n{ASK}").error
    assert not model.received


def test_what_is_free_fits_a_budget_of_nothing(server):
    write("agentic.toml", server_entry("lab", server.address, local=True))
    for name in ("lab:x", "placeholder"):
        finished = run(batch(20, head=f"model: {name}\nbudget: {{usd: $0}}")).check()
        assert finished.usage.cost == 0
    assert server.received[0].max_tokens is None


@pytest.mark.parametrize(
    ("budget", "words"),
    [
        ("5", "{usd: 5}"),
        ("{}", "caps nothing"),
        ("{usd: }", "caps nothing"),
        ("{usd: -1}", "number of dollars"),
        ("{usd: true}", "number of dollars"),
        ("{usd: .nan}", "number of dollars"),
        ("{token: 5}", 'Did you mean "tokens"?'),
        ("{tokens: 100,000}", "without commas"),
        ("{usd: 2,50}", "without commas"),
        ("{calls: 1.5}", "whole number"),
    ],
)
def test_a_bad_budget_is_a_load_error(budget, words):
    [problem] = problems(f"budget: {budget}\n{ASK}")
    assert words in str(problem)


async def test_dollars_stay_under_the_cap_across_a_resume(priced):
    till = priced.respond = Till(together=50)
    text = batch(2000, "concurrency: 50, params: {max_tokens: 100}", "budget: {usd: 0.2}")
    started = start(text)
    await until(lambda: started.usage.calls >= 60)
    started.cancel()
    await started.task
    resumed = await load(text).arun(resume=started.id, check=False)
    assert "budget of $0.20" in resumed.error
    assert started.usage.known_cost <= resumed.usage.known_cost <= till.usd + 1e-9 <= 0.2
