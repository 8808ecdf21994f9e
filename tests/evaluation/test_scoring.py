"""Columns, scorers and the figures made of them."""

import random
import re
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

import agentic_nb
from agentic_nb.evaluation.statistics import interval, paired_p_value
from tests.support.evaluations import parrot, scored
from tests.support.model_server import error
from tests.support.workflows import load, write

JOIN = """
inputs: {order_id: string, tone: {default: dry}}
steps: [{name: a, python: echo}]
outputs: {text: "${inputs.order_id} ${inputs.tone}", id: "${inputs.order_id}"}
"""


def refused(workflow, dataset, **options):
    with pytest.raises(agentic_nb.WorkflowError) as caught:
        agentic_nb.evaluate(workflow, dataset, **options)
    assert not agentic_nb.runs()
    return str(caught.value)


@pytest.mark.parametrize("kind", [list, pd.DataFrame, pl.DataFrame])
def test_columns_match_whatever_their_case_and_separators(kind):
    rows = [{"Order ID": "7", "Expected-Text": "7 dry", "other": 1}]
    assert agentic_nb.evaluate(load(JOIN), kind(rows)).score == 1


def test_columns_and_constants_can_be_named():
    rows = [{"n": "7", "tone": "unused", "truth": "7 warm"}]
    options = {
        "columns": {"order_id": "n"},
        "inputs": {"tone": "warm"},
        "expected": {"text": "truth"},
    }
    assert agentic_nb.evaluate(load(JOIN), rows, **options).score == 1


def test_a_csv_files_numbers_serve_as_text():
    path = write("cases.csv", "order_id,id\n12,12\n1.50,1.50\n")
    assert agentic_nb.evaluate(load(JOIN), path).score == 1


@pytest.mark.parametrize(
    ("row", "options", "words"),
    [
        ({"order_id": "1", "OrderId": "2", "text": ""}, {}, 'Both "order_id" and "OrderId"'),
        ({"order_id": "1", "text": "", "expected_text": ""}, {}, 'Both "text" and'),
        ({"order": "1"}, {}, 'no column for the input "order_id"'),
        ({"order_id": "1"}, {}, "which output to score"),
        ({"order_id": "1", "truth": ""}, {"expected": "truth"}, "which output to score"),
        ({"order_id": "1", "text": ""}, {"expected": "txet"}, 'Did you mean "text"?'),
        ({"order_id": "1", "text": ""}, {"inputs": {"toen": 1}}, 'Did you mean "tone"?'),
        ({"order_id": "1", "text": ""}, {"scorers": "exakt"}, 'Did you mean "exact"?'),
        (
            {"order_id": "1", "text": ""},
            {"scorers": {"type": "exact", "tolerance": 1}},
            "doesn't apply",
        ),
        ({"order_id": "1", "text": "x"}, {"scorers": "numeric"}, "no number"),
        ({"order_id": "1", "text": ""}, {"scorers": "judge"}, "needs a model"),
        ({"order_id": "1", "text": ""}, {"min_score": 80}, "from 0 to 1"),
        ({"order_id": "1", "text": ""}, {"repeat": 2}, 'Did you mean "repeats"?'),
        (None, {}, "no cases"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(row, options, words):
    assert words in refused(load(JOIN), [row] if row else [], **options)


@pytest.mark.parametrize(
    ("scorer", "given", "expected", "score"),
    [
        ("exact", " bug\n", "bug", 1),
        ("exact", "Bug", "bug", 0),
        ({"type": "exact", "ignore_case": True}, "Bug", "bug", 1),
        ("exact", 12.0, "12", 1),
        ("exact", True, "TRUE", 1),
        ("exact", 1, True, 0),
        ("exact", "007", 7, 0),
        ("exact", {"a": [1], "b": 2}, '{"b": 2, "a": [1]}', 1),
        ("contains", "It is in\nPARIS.", "in Paris", 1),
        ("contains", "tea", ["tea", "milk"], 0.5),
        ("contains", "It is 142, or 4.2.", ["42", "4", "2"], 0),
        ({"type": "contains", "allow_blank": True}, "anything", "", 0),
        ("overlap", "The cat sat.", "the cat", 0.8),
        ("overlap", "東京都", "東京", 0.8),
        ({"type": "numeric", "tolerance": 0.1}, 1.1, 1, 1),
        ({"type": "numeric", "tolerance": 0.1}, 1.11, 1, 0),
        ({"type": "numeric", "relative": 0.01}, "$1,005", 1000, 1),
        ("numeric", "1,5", 15, 0),
        ("numeric", "nan", 0, 0),
        (lambda output, expected: output > expected, 2, 1, 1),
        (lambda got, wanted: got / wanted, 1, 4, 0.25),
        (lambda case, inputs: case["given"] == inputs["given"], 1, 2, 1),
    ],
)
def test_scorers(scorer, given, expected, score):
    assert scored([(given, expected)], scorers=scorer).score == pytest.approx(score)


def test_failures_count_as_0_and_keep_their_rows():
    async def picky(output):
        return {"a": 1, "b": 5}[output]

    frame = pd.DataFrame(
        {"given": ["a", "crash", "b", "c"], "expected": list("axbc")}, index=[9, 9, 2, 1]
    )
    result = agentic_nb.evaluate(parrot(), frame, scorers=["exact", picky])
    assert list(zip(result.cases.case, result.cases.score, strict=True)) == [
        (9, 1),
        (9, 0),
        (2, 0.5),
        (1, 0.5),
    ]
    assert result.summary.loc["baseline", ["score", "failed", "exact", "picky"]].tolist() == [
        0.5,
        1,
        0.75,
        0.25,
    ]
    assert "broken on purpose" in result.notices[0]
    assert '"picky" could not score 2 answers' in result.notices[1]


@pytest.mark.parametrize("seed", range(3))
def test_classification_agrees_with_scikit_learn(seed):
    chance = random.Random(seed)
    truth = chance.choices("abcde", k=80)
    given = [chance.choice([t, t, "a", "z", "crash"]) for t in truth]
    result = scored(zip(given, truth, strict=True), scorers="classification")
    labels = sorted({*truth, *given} - {"crash"})
    figures = metrics.precision_recall_fscore_support(
        truth, given, labels=labels, average=None, zero_division=0
    )
    assert result.labels().to_numpy().T.tolist() == [pytest.approx(list(each)) for each in figures]
    row = result.summary.iloc[0]
    assert row.score == row.accuracy == metrics.accuracy_score(truth, given)
    for name, average in (("f1", "macro"), ("weighted_f1", "weighted")):
        assert row[name] == pytest.approx(
            metrics.f1_score(truth, given, labels=labels, average=average)
        )
    matrix = metrics.confusion_matrix(truth, given, labels=[*labels, "crash"])[:-1]
    assert result.confusion().to_numpy().tolist() == matrix.tolist()
    assert list(result.confusion().columns) == [*labels, "(failed)"]


@pytest.mark.parametrize("count", [2, 3, 10, 201])
def test_statistics_agree_with_scipy(count):
    chance = random.Random(count)
    a, b = ([0.49 + chance.random() / 50 for _ in range(count)] for _ in "ab")
    assert paired_p_value(a, b) == pytest.approx(stats.ttest_rel(a, b).pvalue)
    assert interval(a) == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    a, b = [0, *chance.choices([0, 1], k=count)], [1, *chance.choices([0, 1, 1], k=count)]
    up, down = (sum(x - y == sign for x, y in zip(b, a, strict=True)) for sign in (1, -1))
    assert paired_p_value(a, b) == pytest.approx(stats.binomtest(up, up + down).pvalue)
    assert interval(b) == pytest.approx(
        stats.binomtest(sum(b), len(b)).proportion_ci(method="wilson")
    )
    assert paired_p_value(a, a) == 1


def test_a_judge_sees_both_orders_so_its_bias_cancels(model):
    model.respond = lambda r: {
        "reason": "First!",
        "mark": int(re.search(r"<scale>\n(\d)", r.prompt)[1]),
    }
    scorer = {"rubric": "Is it kind?", "scale": {1: "Rude.", 5: "Kind."}}
    result = scored([("${x} {{ y }}", "hello"), ("crash", "")], scorers=scorer)
    first, second = sorted(model.prompts())
    assert "1: Rude.\n5: Kind.\n</scale>\n\n<reference_answer>\nhello" in first
    assert "5: Kind.\n1: Rude.\n</scale>\n\n<answer>\n${x} {{ y }}" in second
    assert result.cases.score.tolist() == [0.5, 0]
    assert "moved by 2 or more" in result.notices[-1]
    assert result.usage.calls == 2


def test_an_answer_that_cannot_be_judged_counts_as_0(model):
    model.respond = lambda r: error(400) if "bad" in r.prompt else {"reason": "", "mark": 5}
    result = scored([("bad", ""), ("good", "")], scorers="judge")
    assert (result.score, "could not score 1 answer" in result.notices[0]) == (0.5, True)


def test_what_is_shown_is_text_and_holds_no_secret(setenv, monkeypatch):
    workflow = load(JOIN.replace("{default: dry}", "{secret: true}"))
    rows = [{"order_id": "<script>", "text": "</svg>"}]
    result = agentic_nb.evaluate(
        workflow, rows, inputs={"tone": "hunter2-hunter2"}, scorers="classification"
    )
    html = result._repr_html_()
    assert ("<script>" in html, "&lt;script&gt; [redacted]" in html) == (False, True)
    assert "hunter2" not in f"{html}{result}{result.as_data()}"
    assert not any(b"hunter2" in path.read_bytes() for path in Path(".agentic").rglob("*.sqlite*"))
    setenv(AGENTIC_RECORD="picture")
    monkeypatch.setattr("agentic_nb.host.kernel", object)
    assert "script" not in result._repr_html_()
