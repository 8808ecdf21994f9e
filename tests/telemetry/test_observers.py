import asyncio

import pytest

import agentic_nb
from tests.support.commands import in_process
from tests.support.workflows import load, problems, run, write

TWO = "steps: [{name: a, python: echo, inputs: {value: 1}}, {name: b, python: fail}]"


def test_a_function_gets_a_runs_events():
    seen = []
    finished = load(TWO).run(observers=[seen.append], check=False)
    assert (seen[0].type, seen[-1].type, seen[-1].run) == ("run_started", "run_ended", finished.id)
    ended = {event.step: event.data for event in seen if event.type == "step_ended"}
    assert (ended["a"]["result"], ended["b"]["status"]) == (1, "failed")


def test_a_steps_observer_gets_only_what_happens_in_it():
    write("child.yaml", "steps: [{name: inner, assert: true}]")
    seen = []
    run(
        """steps:
          - {name: a, workflow: child.yaml, for_each: [1], observers: [note, websocket]}
          - {name: b, python: echo}""",
        note=seen.append,
    )
    assert [(event.type, event.step) for event in seen] == [
        *(("step_started", "a"), ("items_counted", "a"), ("step_started", "a[0]/inner")),
        *(("step_ended", "a[0]/inner"), ("item_ended", "a"), ("step_ended", "a")),
    ]


def test_an_async_observer_gets_them_in_order_and_is_waited_for():
    seen, plain = [], []

    async def slow(event):
        await asyncio.sleep(0.01 * (event.type == "run_started"))
        seen.append(event)

    load(TWO).run(observers=[slow, plain.append], check=False)
    assert seen == plain


@pytest.mark.parametrize("is_async", [False, True])
def test_a_fault_stops_only_that_observer(is_async, caplog):
    tries, seen = [], []

    def broken(event):
        tries.append(event)
        raise ValueError("broken on purpose")

    async def broken_later(event):
        broken(event)

    observers = [broken_later if is_async else broken, seen.append]
    load("steps: [{name: a, python: echo}]").run(observers=observers)
    assert (len(tries), len(seen)) == (1, 4)
    assert "broken on purpose" in caplog.text


def test_unknown_observers_are_refused_before_the_run():
    [problem] = problems("steps: [{name: a, python: echo, observers: nope}]")
    assert '"nope", which is not defined' in problem.message
    with pytest.raises(agentic_nb.WorkflowError, match="can't have 3 as an observer"):
        load(TWO).run(observers=[3])


def test_the_flag():
    write("w.yaml", "steps: [{name: a, assert: true}]")
    assert "step_ended a succeeded" in in_process("run w.yaml --observer print").stderr
