from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import agentic_nb
from agentic_nb import WorkflowError
from agentic_nb.views.freezing import freeze
from agentic_nb.views.inspector import step_sections
from tests.support.model_server import error
from tests.support.workflows import load, next_gate, start, write

REVIEW = """
inputs: {rows: table}
steps:
  - name: label
    for_each: ${inputs.rows}
    prompt: ${item.text}
    outputs: {label: [bug, billing]}
    on_error: continue
  - {name: review, approval: Right?, inputs: {rows: ${steps.label.table}}, editable: true}
outputs: {rows: ${steps.review.outputs.rows}}
"""
COLUMNS = {"text": ["a", "b", "c"], "n": [1, 2, 3]}


@pytest.fixture(autouse=True)
def labeller(model):
    model.respond = lambda request: {"label": "bug"}


@pytest.mark.parametrize("rows", [pd.DataFrame(COLUMNS, [7, 7, 2]), pl.DataFrame(COLUMNS)])
async def test_corrections_flow_on_and_can_be_taken_as_a_frame(rows):
    started = start(REVIEW, {"rows": rows})
    await next_gate(started)
    started.approve("review", edits={"rows": {(1, "label"): "billing", (2, "n"): 30}})
    await started.task
    for run in (started, agentic_nb.get_run(started.id)):
        corrected, changes = run.outputs["rows"], run.corrections("review")
        assert list(corrected["label"]) == ["bug", "billing", "bug"]
        assert (list(corrected["n"]), corrected["n"].dtype) == ([1, 2, 30], rows["n"].dtype)
        assert (list(changes["text"]), list(changes["label_before"])) == (["b", "c"], ["bug"] * 2)
        assert list(run.steps["label"].result["label"]) == ["bug"] * 3
    assert list(rows["n"]) == [1, 2, 3]


@pytest.mark.parametrize(
    ("cell", "value", "words"),
    [
        ((0, "label"), "biling", 'Did you mean "billing"'),
        ((0, "n"), "one", "must stay an integer"),
        ((3, "n"), 1, "has 3 rows"),
        ((0, "lable"), "bug", 'Did you mean "label"'),
    ],
)
def test_a_bad_correction_leaves_the_gate_open(cell, value, words):
    paused = load(REVIEW).run({"rows": pd.DataFrame(COLUMNS)}, check=False)
    stored = agentic_nb.get_run(paused.id)
    with pytest.raises(WorkflowError, match=words):
        stored.approve("review", edits={"rows": {cell: value}})
    stored.approve("review", edits={"rows": {(0, "label"): "billing"}})
    assert list(agentic_nb.resume(paused.id).outputs["rows"].label) == ["billing", "bug", "bug"]


def test_corrections_outlast_the_retry_of_other_rows(model):
    model.respond = lambda r: error(400) if r.prompt.startswith("c") else {"label": "bug"}
    paused = load(REVIEW).run({"rows": pd.DataFrame(COLUMNS)}, check=False)
    paused.approve("review", edits={"rows": {(0, "label"): "billing", (2, "n"): 30}})
    agentic_nb.resume(paused.id)
    model.respond = lambda request: {"label": "bug"}
    for _ in range(2):
        asked_again = agentic_nb.resume(paused.id, check=False)
        assert asked_again.status == "waiting"
    agentic_nb.get_run(paused.id).approve("review", edits={"rows": {(1, "n"): 20}})
    for _ in range(2):
        done = agentic_nb.resume(paused.id)
        assert list(done.outputs["rows"].label) == ["billing", "bug", "bug"]
        assert list(done.outputs["rows"].n) == [1, 20, 30]
        assert list(done.corrections("review").text) == ["a", "b", "c"]


def test_a_new_run_offers_corrections_again_only_with_the_cache_on():
    rows = pd.DataFrame(COLUMNS)
    paused = load(REVIEW).run({"rows": rows}, check=False)
    paused.approve("review", edits={"rows": {(0, "label"): "billing"}})
    agentic_nb.resume(paused.id)

    def labels(**options):
        run = load(REVIEW).run({"rows": rows[::-1]}, approve="review", **options)
        return list(run.outputs["rows"].label)

    assert load(REVIEW).run({"rows": rows}, cache=True, check=False).status == "waiting"
    assert labels(cache=True) == ["bug", "bug", "billing"]
    assert labels() == ["bug"] * 3
    assert labels(cache=True) == ["bug", "bug", "billing"]


IN_A_CHILD = """
inputs: {rows: table}
steps:
  - {name: c, for_each: ${inputs.rows}, prompt: "${item.text}", outputs: {label: [bug, billing]}}
outputs: {rows: ${steps.c.result}}
"""
ONE_ROW = """
steps: [{name: c, prompt: Which?, outputs: {label: [bug, billing]}}]
outputs: {label: ${steps.c.outputs.label}}
"""


@pytest.mark.parametrize(
    ("child", "keys", "table"),
    [
        (IN_A_CHILD, "inputs: {rows: ${inputs.rows}}", "outputs.rows"),
        (ONE_ROW, "for_each: ${inputs.rows}", "result"),
    ],
)
def test_labels_from_a_child_workflow_keep_their_choices_and_corrections(model, child, keys, table):
    text = f"""
    inputs: {{rows: table}}
    steps:
      - {{name: a, workflow: child.yaml, {keys}}}
      - {{name: review, approval: Right?, inputs: {{rows: ${{steps.a.{table}}}}}, editable: true}}
    """
    write("child.yaml", child)
    inputs = {"rows": pd.DataFrame(COLUMNS)}
    paused = load(text).run(inputs, check=False)
    with pytest.raises(WorkflowError, match='Did you mean "billing"'):
        paused.approve("review", edits={"rows": {(0, "label"): "biling"}})
    paused.approve("review", edits={"rows": {(0, "label"): "billing"}})
    done = agentic_nb.resume(paused.id)
    step = done.subject.definition.steps["review"]
    shown = step_sections(done.subject, done.steps["review"], None, step, done.subject.definition)
    cell = {"row": 0, "column": "label", "before": "bug", "after": "billing"}
    assert shown["Decision"]["Corrections to rows"] == [cell]

    write("child.yaml", child.replace("prompt:", "system: Think., prompt:"))
    model.respond = lambda request: {"label": "billing"}
    again = load(text).run(inputs, cache=True, check=False)
    assert [*again.waiting["review"].earlier] == [("rows", 0, "label", "billing")]


@pytest.mark.parametrize(("shown", "moved"), [("table", "billing"), ("result", "bug")])
def test_a_correction_never_lands_on_another_row(shown, moved):
    workflow = load(REVIEW.replace("label.table", f"label.{shown}"))
    paused = workflow.run({"rows": [{"text": "a"}]}, check=False)
    paused.approve("review", edits={"rows": {(0, "label"): "billing"}})
    agentic_nb.resume(paused.id)

    def labels(*texts):
        run = workflow.run({"rows": [{"text": t} for t in texts]}, approve="review", cache=True)
        return [row["label"] for row in run.outputs["rows"]]

    assert labels("z", "a") == ["bug", moved]
    assert labels("z") == ["bug"]


def test_a_list_with_a_failed_row_is_still_a_table(model):
    model.respond = lambda r: error(400) if r.prompt.startswith("b") else {"label": "bug"}
    run = load(REVIEW).run({"rows": [{"text": "a"}, {"text": "b"}]}, approve="review")
    assert run.outputs["rows"] == [{"text": "a", "label": "bug"}, {"text": "b", "label": None}]


def test_a_stored_table_with_arrays_in_it_shows_its_corrections():
    rows = pd.DataFrame({"text": ["a"], "embedding": [np.ones(3)]})
    paused = load(REVIEW).run({"rows": rows}, check=False)
    paused.approve("review", edits={"rows": {(0, "label"): "billing"}})
    stored = agentic_nb.get_run(agentic_nb.resume(paused.id).id)
    assert list(stored.corrections("review")["label_before"]) == ["bug"]
    assert "Corrections to rows" in freeze(stored.subject).model_dump_json()


def test_dates_and_categories_keep_their_types():
    rows = pd.DataFrame({"text": pd.Categorical(["a"]), "day": pd.to_datetime(["2027-01-01"])})
    paused, row = load(REVIEW).run({"rows": rows}, check=False), np.int64(0)
    with pytest.raises(WorkflowError, match="must stay a Timestamp"):
        paused.approve("review", edits={"rows": {(row, "day"): "soon"}})
    day = datetime(2027, 5, 5)
    paused.approve("review", edits={"rows": {(row, "day"): day, (row, "text"): "new"}})
    corrected = agentic_nb.resume(paused.id).outputs["rows"]
    assert (corrected.day[0], corrected.day.dtype) == (day, rows.day.dtype)
    assert (corrected.text[0], corrected.text.dtype) == ("new", "category")
