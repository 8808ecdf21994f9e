import itertools

import pytest

import agentic_nb
from tests.support.model_server import Stopped, error
from tests.support.workflows import load, write

FLOW = """
name: flow
inputs: {text: string, tone: {default: dry}}
steps:
  - {name: clean, prompt: "clean ${inputs.text}", model: "openai:test"}
  - {name: label, prompt: "old ${inputs.tone} ${steps.clean.result}"}
  - {name: tidy, python: echo, inputs: {value: "${steps.label.result}"}}
outputs: {label: "${steps.tidy.result}"}
"""
CASES = [{"text": text, "label": "yes"} for text in "abcd"]
NEW = {"label.prompt": "new ${steps.clean.result}"}


def answer(request):
    kind, *_, text = request.prompt.split()
    return text if kind == "clean" else "yes" if text in {"old": "ab", "new": "bcd"}[kind] else "no"


def compared(variants, text=FLOW, **options):
    return agentic_nb.evaluate(load(text), CASES, variants=variants, **options)


def test_side_by_side_paying_once_for_what_is_shared(priced):
    priced.respond = answer
    result = compared({"new": NEW})
    assert (
        sorted(p.split()[0] for p in priced.prompts()) == ["clean"] * 4 + ["new"] * 4 + ["old"] * 4
    )
    old, new = (row for _, row in result.summary.iterrows())
    assert (old.score, new.score, new.change, new.fixed, new.broken, new.p_value) == (
        0.5,
        0.75,
        0.25,
        2,
        1,
        1,
    )
    assert new.low < 0.75 < new.high
    assert old.cost == new.cost == pytest.approx(result.usage.cost * 2 / 3)
    assert new.seconds > 0
    assert result.fixed().text.tolist() == ["c", "d"]
    assert result.broken("new").loc[0, ["before.label", "after.label"]].tolist() == ["yes", "no"]
    html = result._repr_html_()
    assert ("Fixed by new: 2" in html, "<img" in html) == (True, True)


@pytest.mark.parametrize(
    ("changes", "again"),
    [
        ({"label": {"prompt": "new ${steps.clean.result}"}}, ["new"]),
        ({"label.params.temperature": 0}, ["old"]),
        ({"inputs.tone": "warm"}, ["old"]),
        ({"model": "openai:other"}, ["old"]),
        ({"clean.model": "openai:other"}, ["clean", "old"]),
        ({"inputs": {"text": "d"}}, ["clean", "old"]),
        ({"tidy.inputs.value": "yes"}, []),
    ],
)
def test_only_what_a_change_reaches_runs_again(changes, again, model):
    model.respond = answer
    compared({"v": changes}, sample=1)
    assert [prompt.split()[0] for prompt in model.prompts()] == ["clean", "old", *again]


def test_another_workflow_as_a_variant(model):
    model.respond = answer
    workflow = load(FLOW)
    other = agentic_nb.loads(FLOW.replace('"old', '"new'), workflow.definition.source.namespace)
    result = agentic_nb.evaluate(workflow, CASES, variants={"v": other})
    assert (result.summary.score.tolist(), len(model.received)) == ([0.5, 0.75], 12)


def test_a_files_variants_find_what_lies_beside_it(model):
    write("far/ask.txt", "old ${inputs.text}")
    path = write(
        "far/f.yaml",
        """{inputs: {text: string},
        steps: [{name: a, prompt_file: ask.txt}], outputs: {label: '${steps.a.result}'}}""",
    )
    model.respond = answer
    variants = {"v1": {}, "v2": {"prompt": "new ${inputs.text}"}, "v3": {"params.seed": 1}}
    result = agentic_nb.evaluate(path, CASES, variants=variants)
    assert result.summary.score.to_dict() == {"v1": 0.5, "v2": 0.75, "v3": 0.5}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"lable.prompt": "x"}, 'Did you mean "label.prompt"?'),
        ({"label.promt": "x"}, 'The variant "v": step "label" has the unknown key'),
        ({"label.prompt": "${inputs.txet}"}, "no such input"),
        ({"inputs.toen": "x"}, 'Did you mean "tone"?'),
        ({"clean.model": "openai:test"}, "changes nothing"),
        ("Be brief.", "is a str"),
    ],
)
def test_a_bad_variant_costs_nothing(changes, words, model):
    with pytest.raises(agentic_nb.WorkflowError) as caught:
        compared({"v": changes})
    assert (words in str(caught.value), model.received) == (True, [])


def test_a_shared_failure_counts_against_both(model):
    model.respond = lambda r: error(400) if r.prompt == "clean b" else answer(r)
    result = compared({"new": NEW})
    assert (result.summary.failed.tolist(), model.prompts().count("clean b")) == ([1, 1], 1)


def test_repeats_are_fresh_calls_and_cases_stay_the_units(priced):
    turns = itertools.count()
    priced.respond = lambda r: "x" if r.prompt[0] == "c" else ["yes", "no", "no"][next(turns) % 3]
    result = compared({}, repeats=3, cache=True, sample=1, concurrency=1)
    assert (len(priced.received), result.cases.score.tolist()) == (6, [1, 0, 0])
    assert (result.summary.cases.tolist(), result.score) == ([1], 1 / 3)
    again = compared({"new": NEW}, repeats=3, cache=True, sample=1)
    assert len(priced.received) == 9
    assert again.summary.cost.tolist() == pytest.approx([result.usage.cost] * 2)


def test_variants_that_agree_share_a_judgement(model):
    model.respond = lambda r: {"reason": "", "mark": 4} if "Mark" in r.prompt else answer(r)
    result = compared({"new": NEW}, scorers="judge")
    assert (result.judging.usage.calls, result.summary.score.tolist()) == (14, [0.75, 0.75])


def test_an_evaluation_cut_short_gives_no_score_and_can_go_on(model):
    model.respond = answer
    with pytest.raises(agentic_nb.RunFailed, match="budget") as caught:
        compared({"new": NEW}, budget={"calls": 9})
    result = compared({"new": NEW}, resume=caught.value.run.id)
    assert (result.summary.score.tolist(), len(model.received)) == ([0.5, 0.75], 12)


def test_judges_spend_from_the_same_budget(model):
    model.respond = lambda r: {"reason": "", "mark": 4} if "Mark" in r.prompt else answer(r)
    with pytest.raises(agentic_nb.RunFailed, match="budget"):
        compared({}, scorers="judge", budget={"calls": 11})
    assert len(model.received) == 11


def test_a_gate_is_never_passed_by_itself(model):
    model.respond = answer
    gated = FLOW.replace("outputs:", "  - {name: ok, approval: Go?, depends_on: tidy}\noutputs:")
    with pytest.raises(agentic_nb.RunFailed, match="waiting"):
        compared({"new": NEW}, gated)
    assert compared({"new": NEW}, gated, approve="ok").summary.score.tolist() == [0.5, 0.75]


def test_variants_take_turns_so_that_none_waits_for_anothers_calls(model):
    model.respond = answer
    steps = compared({"new": NEW, "warm": {"inputs.tone": "warm"}}).run.steps.values()
    assert all(first.ended <= second.started for first, second in itertools.pairwise(steps))


def test_a_variant_that_always_says_the_same_is_pointed_out(model):
    model.respond = answer
    cases = [{"text": text, "label": "yes"} for text in "aefghijklm"]
    result = agentic_nb.evaluate(load(FLOW), cases, variants={"new": NEW})
    assert result.notices == ['"new" gave every case the same answer.\nIt is {"label": "no"}']


@pytest.mark.parametrize("bad", [Stopped("truncated", "y"), Stopped("refused", "No"), " "])
def test_evaluating_again_gives_failed_cases_no_second_chance(priced, bad):
    priced.respond = lambda r: bad if r.prompt == "old dry a" else answer(r)
    first = compared({}, cache=True)
    priced.respond, asked = answer, len(priced.received)
    again = compared({}, FLOW.replace("name: label,", "name: label, retry: 1,"), cache=True)
    columns = ["score", "failed", "tokens", "cost"]
    assert again.summary[columns].equals(first.summary[columns])
    assert (again.score, len(priced.received), "--fresh" in again.notices[0]) == (0.25, asked, True)
    assert ["(earlier run)" in repr(each) for each in (first, again)] == [False, True]
    assert compared({}, fresh=True).score == compared({}, cache=True).score == 0.5


def test_a_providers_fault_is_not_held_against_a_case_for_good(model):
    model.respond = lambda r: error(400, "Busy") if r.prompt == "old dry a" else answer(r)
    assert compared({}, cache=True).score == 0.25
    model.respond = answer
    assert compared({}, cache=True).score == 0.5
