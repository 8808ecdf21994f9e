import asyncio
import contextvars
import sys
import threading

import pytest

from agentic_nb import RunFailed
from agentic_nb.events.kinds import StepEnded
from agentic_nb.events.state import RunState
from agentic_nb.events.status import IllegalTransition, Status
from agentic_nb.events.values import Outcome
from tests.support.workflows import load, run, start, statuses, until


async def test_a_slow_step_never_delays_an_unrelated_one():
    release = asyncio.Event()

    async def slow():
        await release.wait()

    async def last():
        release.set()

    workflow = load(
        """
        timeout: 20s
        steps:
          - {name: slow, python: slow}
          - {name: a, python: echo}
          - {name: b, python: last, depends_on: a}
        """,
        slow=slow,
        last=last,
    )
    assert (await workflow.arun()).status == "succeeded"


def test_a_failure_skips_its_descendants_and_spares_the_rest():
    finished = run("""
        steps:
          - {name: a, python: fail}
          - {name: b, python: echo, depends_on: a, on_error: continue}
          - {name: c, python: echo, depends_on: [b, other]}
          - {name: other, python: echo, inputs: {value: 1}}
        outputs: {kept: ${steps.other.result}, lost: ${steps.c.result}}
    """)
    assert statuses(finished) == {
        "a": "failed",
        "b": "skipped",
        "c": "skipped",
        "other": "succeeded",
    }
    assert finished.steps["c"].reason == '"a" failed'
    assert (finished.status, finished.outputs) == ("failed", {"kept": 1, "lost": None})
    with pytest.raises(RunFailed, match="broken on purpose") as caught:
        finished.check()
    assert caught.value.run is finished


@pytest.mark.parametrize("limit", [1, 3])
def test_max_concurrency(limit):
    running, peak = 0, 0

    async def work():
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.001)
        running -= 1

    steps = [{"name": f"s{n}", "python": "work"} for n in range(9)]
    assert run({"max_concurrency": limit, "steps": steps}, work=work).status == "succeeded"
    assert peak == limit


@pytest.mark.parametrize(("first", "last"), [("echo", "succeeded"), ("fail", "skipped")])
def test_a_chain_of_ten_thousand_steps(first, last):
    async def add_one(n):
        return n + 1

    lines = [
        f"- {{name: s{n}, python: add_one, inputs: {{n: ${{steps.s{n - 1}.result}}}}}}"
        for n in range(1, 10_000)
    ]
    head = f"steps:\n- {{name: s0, python: {first}, inputs: {{value: 1}}}}\n"
    step = run(head + "\n".join(lines), add_one=add_one).steps["s9999"]
    assert (step.status, step.result) == (last, 10_000 if last == "succeeded" else None)


def test_only_runs_a_step_with_its_ancestors():
    workflow = load("""
        steps:
          - {name: gate, approval: Go?}
          - {name: a, python: echo, depends_on: gate}
          - {name: b, prompt: needs no model when left out, depends_on: a}
    """)
    assert workflow.run(only="a", check=False).status == "waiting"
    finished = workflow.run(only="a", approve="gate")
    assert statuses(finished) == {"gate": "succeeded", "a": "succeeded", "b": "skipped"}


def test_workflow_outputs():
    text = """
        steps: [{name: a, python: echo, inputs: {value: {x: 1}}}]
        outputs:
          both: {from: {x: ${steps.a.outputs.x}, two: 2}}
          absent: {from: ${steps.a.outputs.y}, optional: true}
    """
    assert run(text).outputs == {"both": {"x": 1, "two": 2}, "absent": None}
    strict = run(text.replace("true", "false"))
    assert strict.status == "failed"
    assert 'The output "absent"' in strict.error


def test_a_run_timeout_cancels_what_is_in_flight():
    finished = run("""
        timeout: 50ms
        steps: [{name: a, python: forever}, {name: b, python: echo, depends_on: a}]
    """)
    assert (finished.status, finished.error) == ("failed", "The workflow timed out after 0.05 s.")
    assert statuses(finished) == {"a": "cancelled", "b": "cancelled"}


async def test_cancelling_the_caller_cleans_up_and_propagates():
    cleaned = []

    async def tidy():
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    before = asyncio.all_tasks()
    going = start("steps: [{name: a, python: tidy}]", tidy=tidy)
    await until(lambda: going.steps["a"].status == "running")
    going.task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await going.task
    assert (going.status, cleaned, asyncio.all_tasks()) == ("cancelled", [True], before)


@pytest.mark.parametrize(
    "repeat", ["retry: 5", "loop_until: false", "for_each: [1, 2], concurrency: 1"]
)
async def test_nothing_starts_after_a_step_swallows_its_cancellation(repeat):
    calls = []

    async def stubborn():
        calls.append(1)
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            if "retry" in repeat:
                raise ValueError("in its place") from None

    going = start(
        f"steps: [{{name: a, python: f, {repeat}}}, {{name: b, python: f, depends_on: a}}]",
        f=stubborn,
    )
    await until(lambda: calls)
    going.cancel()
    await going.task
    assert (going.status, calls) == ("cancelled", [1])


async def test_a_cancelled_thread_is_reported_as_still_running():
    started, release = threading.Event(), threading.Event()
    going = start("steps: [{name: a, python: f}]", f=lambda: started.set() or release.wait())
    await until(started.is_set)
    going.cancel()
    await going.task
    release.set()
    assert going.steps["a"].status == "cancelled"
    assert "still running" in going.steps["a"].error


@pytest.mark.parametrize("run_in", ["loop", "thread"])
@pytest.mark.parametrize(
    ("error", "status"),
    [
        (SystemExit(3), "failed"),
        (asyncio.CancelledError(), "failed"),
        (StopIteration(), "failed"),
        (KeyboardInterrupt(), "cancelled"),
    ],
)
def test_no_exception_escapes_a_step(error, status, run_in):
    def throw():
        raise error

    finished = run(f"steps: [{{name: a, python: throw, run_in: {run_in}}}]", throw=throw)
    assert (finished.status, finished.steps["a"].status) == (status, status)


def test_a_step_sees_the_callers_context_and_no_other_steps():
    variable = contextvars.ContextVar("variable")
    variable.set("caller")

    async def swap():
        seen = variable.get()
        variable.set("step")
        return seen

    finished = run(
        """
        steps:
          - {name: a, python: swap}
          - {name: b, python: swap, depends_on: a}
          - {name: c, python: look, depends_on: b}
          - {name: d, python: swap, for_each: [1, 2], concurrency: 1}
        """,
        swap=swap,
        look=lambda: variable.get(),
    )
    assert [step.result for step in finished.steps.values()] == [*["caller"] * 3, ["caller"] * 2]


async def test_the_state_is_a_fold_over_events_and_survives_a_bad_subscriber(caplog):
    prepared = load("""
        steps:
          - {name: a, python: echo, for_each: [1, 2], inputs: {value: ${item}}}
          - {name: b, python: fail, retry: 1, depends_on: a}
    """).prepare()
    copy = RunState(["a", "b"])
    prepared.events.subscribe(lambda event: 1 / 0)
    prepared.events.subscribe(copy.apply)
    await prepared.execute()
    assert (copy.status, copy.steps["a"].result, copy.steps["b"].attempt) == ("failed", [1, 2], 2)
    assert len(caplog.records) == 1
    with pytest.raises(IllegalTransition):
        copy.apply(StepEnded("b", 0, Outcome(Status.SUCCEEDED)))


async def test_run_blocks_even_inside_a_running_loop():
    assert load("steps: [{name: a, python: f}]", f=lambda: sys.maxsize).run().status == "succeeded"
