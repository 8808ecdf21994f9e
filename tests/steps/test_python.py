import collections
import dataclasses
import functools
import sys
import threading

import numpy as np
import pydantic
import pytest

import agentic_nb
from tests.support.workflows import echo, load, run, write


def test_where_functions_run():
    async def async_thread():
        return threading.get_ident()

    finished = run(
        """
        steps:
          - {name: sync, python: f}
          - {name: on_loop, python: f, run_in: loop}
          - {name: async, python: g}
          - {name: off_loop, python: g, run_in: thread}
        """,
        f=lambda: threading.get_ident(),
        g=async_thread,
    )
    here = [step.result == threading.get_ident() for step in finished.steps.values()]
    assert (finished.status, here) == ("succeeded", [False, True, True, False])


@pytest.mark.parametrize("function", [lambda: echo(5), functools.partial(echo, 5)])
def test_hidden_coroutines_are_awaited(function):
    assert run("steps: [{name: a, python: f}]", f=function).steps["a"].result == 5


def test_the_traceback_is_the_users_own():
    def inner():
        return {}["key"]

    def outer():
        inner()

    step = run("steps: [{name: a, python: outer}]", outer=outer).steps["a"]
    assert step.error == "KeyError: 'key'"
    assert step.traceback.count("File ") == step.traceback.count(__file__) == 2
    assert 'return {}["key"]' in step.traceback


def test_the_error_is_the_one_that_the_function_raised():
    def explains():
        raise ValueError("no rows") from StopIteration()

    text = "steps: [{name: a, python: f}]"
    assert run(text, f=lambda: next(iter(()))).steps["a"].error == "StopIteration"
    assert run(text, f=explains).steps["a"].error == "ValueError: no rows"


def test_a_module_beside_the_workflow_is_found(monkeypatch):
    monkeypatch.delitem(sys.modules, "beside", raising=False)
    write("flows/beside.py", "def f(): return 'found'")
    path = write("flows/w.yaml", "steps: [{name: a, python: 'beside:f'}]")
    assert agentic_nb.load(path).run().steps["a"].result == "found"


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("python: 'no_such_module:f'", "No module named"),
        ("python: 'json:dumbs'", 'Did you mean "dumps"?'),
        ("python: 'sys:version'", "Name a function"),
        ("python: f, inputs: {lables: 1}", 'Did you mean "labels"?'),
        ("python: f, for_each: [1]", "${item}"),
    ],
)
def test_a_call_that_cannot_work_stops_the_run_before_it_starts(step, words):
    calls = []
    workflow = load(
        f"steps:\n- {{name: first, python: g}}\n- {{name: a, {step}}}",
        f=lambda labels: None,
        g=lambda: calls.append(1),
    )
    with pytest.raises(agentic_nb.WorkflowError, match="line 3") as caught:
        workflow.run()
    assert words in str(caught.value)
    assert not calls


def test_redefining_a_function_takes_effect():
    namespace = {"f": lambda: 1}
    workflow = agentic_nb.loads("steps: [{name: a, python: f}]", namespace)
    assert workflow.run().steps["a"].result == 1
    namespace["f"] = lambda: 2
    assert workflow.run().steps["a"].result == 2


@pytest.mark.parametrize(
    "result",
    [
        {"n": 1, "undeclared": 2},
        1,
        np.int64(1),
        dataclasses.make_dataclass("Result", ["n"])(1),
        collections.namedtuple("Result", "n")(1),
        pydantic.create_model("Result", n=int)(n=1),
    ],
)
def test_results_that_hold_a_declared_output(result):
    step = run("steps: [{name: a, python: f, outputs: {n: int}}]", f=lambda: result).steps["a"]
    assert step.outputs == {"n": 1}
    assert step.result is result


@pytest.mark.parametrize(
    ("outputs", "result", "words"),
    [
        ("{n: integer}", {"n": True}, "must be an integer, not a boolean"),
        ("{n: integer}", {"m": 1}, '"n" is missing'),
        ("{n: [a, b]}", {"n": "c"}, 'one of ["a", "b"]'),
        ("{n: {type: array, items: {minimum: 0}}}", {"n": [1, -1]}, "$[1]"),
        ("{n: int, m: int}", 1, "Return a dict"),
    ],
)
def test_outputs_are_validated(outputs, result, words):
    text = f"steps: [{{name: a, python: f, outputs: {outputs}}}]"
    assert words in run(text, f=lambda: result).error


def test_assert():
    text = """
        inputs: {n: integer}
        steps: [{name: a, assert: "${inputs.n} > 1", message: "Only ${inputs.n}."}]
    """
    assert run(text, {"n": 2}).status == "succeeded"
    assert run(text, {"n": 1}).error == 'Step "a" failed. Only 1.'
