import asyncio
import threading

import pandas as pd
import polars as pl
import pytest

from tests.support.workflows import run, start, until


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
