import asyncio
import threading

import pandas as pd
import polars as pl
import pytest

import agentic_nb
from tests.support.workflows import run, start, until, write


def each(items, function, extra=""):
    text = f"""
        inputs: {{xs: any}}
        steps:
          - {{name: a, for_each: ${{inputs.xs}}, python: f, inputs: {{x: ${{item}}}}, {extra}}}
    """
    return run(text, {"xs": items}, f=function)


@pytest.mark.parametrize("count", [0, 1, 40])
@pytest.mark.parametrize("concurrency", [1, 7])
def test_n_items_give_n_outcomes_in_order(count, concurrency):
    running, peak = 0, 0

    async def square(x):
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        for _ in range(1 + x * 7 % 5):
            await asyncio.sleep(0)
        running -= 1
        return {"n": x * x}

    step = each(list(range(count)), square, f"concurrency: {concurrency}").steps["a"]
    assert step.outputs["n"] == [x * x for x in range(count)]
    assert step.result == [{"n": x * x} for x in range(count)]
    assert peak == min(count, concurrency)


def test_sync_functions_get_the_whole_concurrency():
    barrier = threading.Barrier(40, timeout=20)
    assert each(range(40), lambda x: barrier.wait(), "concurrency: 40").status == "succeeded"


def test_with_continue_a_failed_item_is_null_in_place():
    finished = each([1, 0, 2], lambda x: 2 // x, "on_error: continue, outputs: {status: int}")
    assert (finished.status, finished.steps["a"].outputs) == ("succeeded", {"status": [2, None, 1]})
    frame = finished.to_frame("a")
    assert list(frame["status"]) == ["succeeded", "failed", "succeeded"]
    assert frame["outputs.status"].dtype == "Int64"
    assert "ZeroDivisionError" in frame["error"][1]


def test_a_failed_item_stops_the_rest_and_finished_ones_are_kept():
    finished = each([1, 0, 2], lambda x: 2 // x, "concurrency: 1")
    assert finished.steps["a"].error.startswith("Item 1: ZeroDivisionError")
    frame = finished.to_frame("a")
    assert list(frame["status"]) == ["succeeded", "failed", "skipped"]
    assert frame["result"][0] == 2


async def test_cancelling_keeps_finished_items():
    async def hang_on_two(x):
        await asyncio.sleep(3600 if x == 2 else 0)
        return x

    going = start(
        "steps: [{name: a, for_each: [1, 2, 3], concurrency: 1, python: f, inputs: {x: ${item}}}]",
        f=hang_on_two,
    )
    await until(lambda: going.steps["a"].items and going.steps["a"].items.counts)
    await asyncio.sleep(0.01)
    going.cancel()
    await going.task
    assert list(going.to_frame("a")["status"]) == ["succeeded", "cancelled", "skipped"]


@pytest.mark.parametrize("items", ["text", 3, None])
def test_what_is_not_a_list_fails_clearly(items):
    assert "for_each needs a list" in each(items, lambda x: x).error


def test_a_pandas_frame_keeps_its_index_and_is_not_changed():
    frame = pd.DataFrame({"n": [1, None, 3]}, index=[9, 2, 9])
    finished = each(frame, lambda x: {"twice": int(x["n"] * 2)}, "on_error: continue")
    result = finished.steps["a"].result
    assert list(result.index) == [9, 2, 9]
    assert result["twice"].tolist() == [2, pd.NA, 6]
    assert list(frame.columns) == ["n"]


def test_a_polars_frame_comes_back_as_one():
    result = each(pl.DataFrame({"n": [1, 2]}), lambda x: x["n"] * 1.5).steps["a"].result
    assert result.to_dict(as_series=False) == {"n": [1, 2], "a": [1.5, 3.0]}


def test_overwriting_a_column_fails_before_any_call():
    calls = []
    finished = each(pd.DataFrame({"n": [1]}), lambda x: calls.append(x), "outputs: {n: int}")
    assert "already has a column named n" in finished.error
    assert not calls


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "values",
    [[2**60 + 1, None], [2**60 + 1, 0.5], [10**40, None], [True, None], [1, "1"], [None, None]],
)
def test_results_enter_a_frame_exactly(library, values):
    result = each(library.DataFrame({"n": [0, 1]}), lambda x: values[x["n"]]).steps["a"].result
    cells = [None if cell is pd.NA else cell for cell in result["a"].to_list()]
    assert [(cell, type(cell)) for cell in cells] == [(value, type(value)) for value in values]


async def counting():
    for number in range(3):
        yield number


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (lambda: (n for n in range(3)), [0, 1, 2]),
        (lambda: iter([]), []),
        (counting, [0, 1, 2]),
        (lambda: {"b": 1, "a": 2}, [{"key": "b", "value": 1}, {"key": "a", "value": 2}]),
        (lambda: {"b": 1, "a": 2}.values(), [1, 2]),
        (lambda: pd.Series([1.5, None], [7, 7]), [1.5, None]),
        (lambda: pl.Series([1.5, float("nan"), None]), [1.5, None, None]),
    ],
)
def test_what_it_can_go_through(items, expected):
    assert each(items(), lambda x: x).steps["a"].result == expected


def test_missing_values_of_every_kind_read_as_null():
    kinds = ("float", "Int64", "str", "object", "datetime64[ns]", "category", "boolean")
    frame = pd.DataFrame({kind: pd.Series([None], dtype=kind) for kind in kinds})
    result = each(frame, lambda x: [list(x.values())]).steps["a"].result
    assert result["a"][0] == [[None] * len(kinds)]


def test_a_generator_is_drawn_from_only_as_slots_come_free():
    drawn, leads = [], []

    def numbers():
        for number in range(60):
            drawn.append(number)
            yield number

    each(numbers(), lambda x: leads.append(len(drawn) - len(leads)), "concurrency: 3").check()
    assert (len(leads), max(leads) <= 3) == (60, True)


def test_a_generator_that_breaks_fails_the_step_and_keeps_its_items():
    finished = each((1 // n for n in (1, 0)), lambda x: x)
    assert "ZeroDivisionError" in finished.error
    assert list(finished.to_frame("a")["result"]) == [1]


@pytest.mark.parametrize("kind", ["prompt: Hi", "workflow: child", "prompt: Hi, outputs: {a: str}"])
def test_no_model_is_called_for_a_column_that_would_be_overwritten(model, kind):
    write(
        "workflows/child.yaml", "steps: [{name: x, prompt: Hi}]\noutputs: {a: '${steps.x.result}'}"
    )
    text = f"inputs: {{t: table}}\nsteps: [{{name: a, for_each: '${{inputs.t}}', {kind}}}]"
    assert "already has a column named a" in run(text, {"t": pd.DataFrame({"a": [1]})}).error
    assert not model.received


def test_a_function_that_changes_its_row_does_not_change_the_frame():
    frame = pd.DataFrame({"n": [1, 2]})
    each(frame, lambda x: x.update(n=0)).check()
    assert list(frame.n) == [1, 2]


def test_to_frame_lines_up_with_the_table():
    frame = pd.DataFrame({"n": [1, 0, 2]}, pd.Index([9, 2, 9], name="id"))
    finished = each(frame, lambda x: 2 // x["n"], "on_error: continue")
    for about in (finished.to_frame("a"), agentic_nb.get_run(finished.id).to_frame("a")):
        assert list(frame[about.status == "failed"].index) == [2]


def test_a_list_that_is_reordered_later_leaves_the_table_as_it_was():
    text = """
    inputs: {rows: array}
    steps:
      - {name: a, for_each: ${inputs.rows}, python: echo, inputs: {value: ${item}}}
      - {name: b, python: flip, inputs: {rows: ${inputs.rows}}, depends_on: [a]}
    outputs: {table: ${steps.a.table}}
    """
    finished = run(text, {"rows": [1, 2]}, flip=lambda rows: rows.reverse())
    assert finished.outputs["table"] == [{"item": 1, "a": 1}, {"item": 2, "a": 2}]
