from pathlib import Path

import pandas as pd
import pytest

import agentic_nb
from agentic_nb import WorkflowError
from tests.support.model_server import calls
from tests.support.workflows import batch, load, statuses, write

JOB = """
inputs: {rows: table}
steps:
  - {name: before, python: echo}
  - {name: ask, for_each: ${inputs.rows}, prompt: ${item.n}, depends_on: before}
  - {name: digest, prompt: "${steps.ask.result | length} rows"}
  - {name: pure, python: echo, inputs: {value: ${steps.ask.result}}, cache: true}
  - {name: own, python: echo, depends_on: pure}
  - {name: gate, approval: Fine?}
  - {name: gated, prompt: Hi, depends_on: gate}
  - {name: save, tool: file_write, inputs: {path: out, content: ${steps.digest.result}}}
"""
ROWS = {"rows": pd.DataFrame({"n": range(40)}, range(100, 140))}


@pytest.fixture(autouse=True)
def priced(model, setenv):
    setenv(AGENTIC_MODEL="openai:gpt-6.2-sol")


def test_a_sample_stops_before_whatever_could_overwrite_real_output(model):
    trial = load(JOB).run(ROWS, sample=4, approve="gate")
    skipped = [name for name, status in statuses(trial).items() if status == "skipped"]
    assert skipped == trial.forecast.left_out == ["own", "gate", "gated", "save"]
    assert list(trial.steps["pure"].result.index) == [100, 101, 102, 103]
    assert (len(model.received), Path("out").exists()) == (5, False)
    assert trial.sample == agentic_nb.runs()[0].sample == agentic_nb.get_run(trial.id).sample == 4
    assert "A sample: the first 4" in trial._repr_html_()


def test_the_forecast_is_what_the_full_run_takes_and_the_samples_replies_serve_it_once(model):
    text = JOB.partition("  - {name: pure")[0]
    trial = load(text).run(ROWS, sample=4)
    model.received.clear()
    full = load(text).run(ROWS)
    assert sorted(model.prompts()) == sorted([*map(str, range(4, 40)), "40 rows"])
    whole = full.usage + full.saved
    assert (trial.forecast.calls, trial.forecast.tokens) == (whole.calls, whole.tokens)
    assert trial.forecast.cost == pytest.approx(whole.cost)
    assert (full.forecast, load(text).run(ROWS).usage.calls) == (None, 41)


def test_a_forecast_follows_items_through_later_steps_and_children():
    write("workflows/row.yaml", batch(6))
    text = """
    budget: {calls: 100}
    steps:
      - {name: a, for_each: "${range(20)}", prompt: ${item}}
      - {name: b, for_each: ${steps.a.result}, workflow: row}
    """
    trial = load(text).run(sample=2)
    assert (trial.usage.calls, trial.forecast.calls) == (2 + 2 * 2, 20 + 20 * 6)
    assert "Its budget would not cover that" in trial._repr_html_()


def test_time_is_forecast_in_waves():
    text = "steps: [{name: a, for_each: '${range(40)}', concurrency: 4, python: echo}]"
    trial = load(text).run(sample=4)
    assert trial.forecast.seconds == pytest.approx(10 * trial.to_frame("a").seconds.mean())


def test_the_time_is_also_forecast_for_a_provider_that_queues(model):
    trial = load("steps: [{name: a, for_each: '${range(160)}', prompt: '${item}'}]").run(sample=4)
    for place, call in enumerate(trial.steps["a"].calls, start=1):
        call.seconds = place * 0.25  # As from a server that ends four calls a second.
    assert "6.2 s (40.0 s if the provider queues calls)" in trial._repr_html_()


def test_an_unknown_price_is_not_forecast_as_nothing(setenv):
    setenv(AGENTIC_MODEL="openai:unheard-of")
    trial = load(batch(9)).run(sample=1)
    assert (trial.forecast.cost, "an unknown cost" in trial._repr_html_()) == (None, True)


def test_a_generator_is_not_drained_and_not_forecast():
    numbers = iter(range(9))
    text = "inputs: {n: any}\nsteps: [{name: a, for_each: '${inputs.n}', prompt: '${item}'}]"
    assert load(text).run({"n": numbers}, sample=2).forecast.left_out == ["a"]
    assert next(numbers) == 2


def test_neither_a_model_nor_a_child_has_side_effects_in_a_sample(model, setenv):
    setenv(AGENTIC_TOOLS_ALLOW="file_write")
    model.respond = lambda request: calls(file_write={"path": "out", "content": "x"})
    write(
        "workflows/w.yaml", "steps: [{name: x, tool: file_write, inputs: {path: out, content: x}}]"
    )
    text = """
    steps:
      - {name: a, for_each: [1, 2], prompt: Write, tools: [file_write]}
      - {name: b, for_each: [1, 2], workflow: w}
    """
    trial = load(text).run(sample=1)
    assert (trial.forecast.left_out, Path("out").exists()) == (["a", "b"], False)


@pytest.mark.parametrize("size", [0, -1, 1.5, True])
def test_a_bad_size(size):
    with pytest.raises(WorkflowError, match="Give 1 or more"):
        load(batch(3)).run(sample=size)
