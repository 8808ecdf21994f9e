import asyncio
import threading

import pytest

from tests.support.workflows import run


@pytest.mark.parametrize(("retry", "status"), [(1, "failed"), (2, "succeeded"), (9, "succeeded")])
def test_retry_counts_extra_attempts(retry, status):
    calls = []

    def flaky():
        calls.append(1)
        return 1 / (len(calls) >= 3)

    step = run(f"steps: [{{name: a, python: flaky, retry: {retry}}}]", flaky=flaky).steps["a"]
    assert (step.status, step.attempt) == (status, len(calls))
    assert len(calls) == min(retry + 1, 3)


def test_retry_backs_off(monkeypatch):
    delays, sleep = [], asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: delays.append(seconds) or sleep(0))
    run("steps: [{name: a, python: fail, retry: {attempts: 3, delay: 1m, backoff: 3}}]")
    assert delays == [60, 180, 540]


def test_each_attempt_has_its_own_timeout():
    step = run("steps: [{name: a, python: forever, timeout: 10ms, retry: 2}]").steps["a"]
    assert (step.status, step.error, step.attempt) == ("failed", "Timed out after 0.01 s.", 3)


def test_a_functions_own_timeout_error_is_not_ours():
    def f():
        raise TimeoutError("the database")

    step = run("steps: [{name: a, python: f, timeout: 1h}]", f=f).steps["a"]
    assert step.error == "TimeoutError: the database"


def test_no_retry_starts_beside_a_thread_that_timed_out():
    release = threading.Event()
    step = run(
        "steps: [{name: a, python: f, timeout: 500ms, retry: 3}]", f=lambda: release.wait()
    ).steps["a"]
    release.set()
    assert step.attempt == 1
    assert "still running" in step.error


LOOP = """
    inputs: {goal: integer, rounds: {default: 3}}
    steps:
      - name: a
        python: echo
        inputs: {value: {total: "${coalesce(steps.a.outputs.total, 0) + loop.round}"}}
        loop_until: ${steps.a.outputs.total} >= ${inputs.goal}
        loop_max: ${inputs.rounds}
    outputs: {total: ${steps.a.outputs.total}, exhausted: ${steps.a.exhausted}}
"""


@pytest.mark.parametrize(
    ("goal", "total", "exhausted"), [(0, 1, False), (6, 6, False), (7, 6, True)]
)
def test_a_loop_sees_its_last_round(goal, total, exhausted):
    finished = run(LOOP, {"goal": goal})
    assert finished.status == "succeeded"
    assert finished.outputs == {"total": total, "exhausted": exhausted}


@pytest.mark.parametrize("rounds", [0, "many", 1.5, True])
def test_a_bad_loop_max_fails_the_step(rounds):
    assert "loop_max must be" in run(LOOP, {"goal": 1, "rounds": rounds}).error


def test_each_item_loops_by_itself():
    step = run("""
        steps:
          - name: a
            for_each: [1, 3, 20]
            python: echo
            inputs: {value: "${coalesce(steps.a.result, item) * 2}"}
            loop_until: ${steps.a.result} > 10
    """).steps["a"]
    assert (step.result, step.exhausted) == ([8, 12, 40], True)
