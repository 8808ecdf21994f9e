"""Slips in a dataset, a rubric or a command that would otherwise give a wrong score."""

from pathlib import Path

import pytest

import agentic_nb
from agentic_nb import WorkflowError
from tests.support.commands import in_process
from tests.support.evaluations import parrot, scored
from tests.support.workflows import load, write

ASSERTING = "inputs: {x: string}\nsteps: [{name: a, assert: true}]\noutputs: {y: '${inputs.x}'}"


def test_unlabelled_rows_are_refused_unless_blank_is_an_answer():
    pairs = [("a", "a"), ("", None), ("c", " ")]
    with pytest.raises(WorkflowError, match='Case 1 has no right answer for "exact", nor have 1'):
        scored(pairs)
    assert scored(pairs, scorers={"allow_blank": True}).variant().case_scores == [1, 1, 0]


def test_booleans_match_ones_and_zeros():
    pairs = [(True, 1), (False, 0), (True, "yes"), (True, 0), ("crash", 1)]
    result = scored(pairs, scorers="classification")
    assert result.variant().case_scores == [1, 1, 1, 0, 0]
    assert result.labels()["support"].to_dict() == {"false": 2, "true": 3}


def test_a_misspelt_column_is_pointed_out():
    workflow = load(
        "inputs: {word: {default: a}}\nsteps: [{name: a, assert: true}]\n"
        "outputs: {team: a, priority: low}"
    )
    notices = agentic_nb.evaluate(workflow, [{"team": "a", "prority": "high", "wrod": "b"}]).notices
    assert [notice.split('"')[1:4:2] for notice in notices] == [
        ["priority", "prority"],
        ["word", "wrod"],
    ]


def test_a_criterion_without_a_weight_counts_like_the_others():
    criteria = "[{name: a, weight: 2}, {name: b, weight: 4}, {name: clarity}]"
    rubric = parrot(f"evaluation: {{criteria: {criteria}}}").definition.rubric
    assert rubric.weights == {"a": 2, "b": 4, "clarity": 3}


def test_a_criterion_with_a_definition_is_judged_whatever_its_name():
    criteria = "[{name: cost, definition: It states the price.}, {name: speed}]"
    rubric = parrot(f"evaluation: {{criteria: {criteria}}}").definition.rubric
    assert [criterion.is_measured for criterion in rubric.criteria] == [False, True]


def test_placeholders_meet_no_threshold(setenv):
    setenv(AGENTIC_NO_LLM="1")
    result = scored([("a", "a")], scorers="judge", min_score=0.01, check=False)
    assert "placeholders" in result.breaches[0]


def test_a_baseline_holds_only_for_like_scorers_and_mostly_the_same_cases():
    pairs = [(n, n) for n in range(4)]
    scored(pairs, scorers="numeric").save("base.json")
    with pytest.raises(WorkflowError, match="was scored by numeric, which"):
        scored(pairs, scorers={"type": "numeric", "tolerance": 10}, against="base.json")
    with pytest.raises(WorkflowError, match="has only 1 of these cases"):
        scored([(n, n) for n in range(3, 9)], scorers="numeric", against="base.json")
    assert scored(pairs, scorers="numeric", against="base.json", sample=1).score == 1


@pytest.mark.parametrize(
    "flags",
    ["--save-baseline d.csv", "--junit d.csv", "--summary w.yaml", "--sample 1 --save-baseline b"],
)
def test_no_flag_overwrites_what_is_read_or_stores_a_sample(flags):
    write("w.yaml", ASSERTING)
    write("d.csv", cases := "x,y\na,a\nb,b\n")
    assert in_process(f"eval w.yaml d.csv {flags}").returncode == 2
    assert (Path("d.csv").read_text(), Path("w.yaml").read_text()) == (cases, ASSERTING)
    assert not Path("b").exists()
