import json
from pathlib import Path
from xml.etree import ElementTree

import nbformat
import pytest

import agentic_nb
from tests.support.commands import in_process
from tests.support.evaluations import PARROT, parrot, scored
from tests.support.kernels import write_notebook
from tests.support.workflows import load, problems, write

RUBRIC = """
evaluation:
  rubric_id: v1
  scoring_profile: B
  criteria:
    - name: correctness_rubric
      definition: Right.
      evidence_required: [Facts]
      scale: {"1": Wrong, "2": Poor, "3": Fair, "4": Good, "5": Right}
      weight: 0.5
      critical_floor: 0.7
      formula_id: zero_one
    - {name: style, definition: Neat., weight: 0.2, step: say}
    - {name: efficiency, weight: 0.2}
    - {name: documentation, weight: 0.1, scorer: exact}
"""


def marks(model, right, neat):
    model.respond = lambda r: {"reason": "", "mark": neat if "Neat." in r.prompt else right}


def test_points_by_criterion_dimension_and_step(model):
    marks(model, right=5, neat=3)
    result = scored([("a", "a"), ("b", "x")], RUBRIC)
    assert result.criteria.baseline.to_dict() == {
        "correctness_rubric": 100,
        "style": 50,
        "efficiency": 100,
        "documentation": 50,
    }
    assert result.dimensions.baseline.to_dict() == {
        "correctness": 100,
        "quality": 50,
        "efficiency": 100,
        "documentation": 50,
    }
    assert result.steps.baseline.to_dict() == {"say": 50}
    assert (result.score, result.grade, result.cases.grade.tolist()) == (
        pytest.approx(0.85),
        "B",
        ["A", "B"],
    )
    assert any("evidence of: Facts" in prompt and "2: Poor" in prompt for prompt in model.prompts())


def test_a_critical_floor_overrides_the_average(model):
    marks(model, right=3, neat=5)
    result = scored([("a", "a")], RUBRIC, min_grade="d", check=False)
    assert (result.summary.points.tolist(), result.grade) == ([75], "F")
    assert "critical floor: correctness_rubric" in result.breaches[0]


@pytest.mark.parametrize(
    ("points", "grade", "passes"),
    [(90, "A", 3), (89, "B", 3), (80, "B", 3), (70, "C", 2), (60, "D", 1), (59, "F", 0)],
)
def test_grades_and_profiles(points, grade, passes):
    blocks = (
        f"evaluation: {{scoring_profile: {p}, criteria: [{{name: mine}}]}}"
        for p in ("lenient", "default", "strict")
    )
    scorer = {"name": "mine", "python": lambda output: output / 100}
    results = [scored([(points, "")], block, scorers=scorer) for block in blocks]
    assert [r.grade for r in results] == [grade] * 3
    assert [r.summary.passed.item() for r in results] == [n < passes for n in range(3)]


def test_a_profile_weighs_criteria_that_carry_no_weight(model):
    model.respond = lambda r: {"reason": "", "mark": 1 if "is right" in r.prompt else 5}
    scores = [
        scored([("a", "")], f"evaluation: {{scoring_profile: {p}}}").score
        for p in ("strict", "default", "lenient")
    ]
    assert scores == pytest.approx([0.5, 0.6, 0.7])


def test_work_done_over_and_failures_lower_the_points():
    tries = iter([1, 0, 0, 1, 0, 0])
    text = (
        PARROT.replace("python: say", "python: say, retry: 1")
        + "evaluation: {weights: {efficiency: 1}}"
    )
    cases = [{"given": 1}] * 3
    result = agentic_nb.evaluate(
        load(text, say=lambda given: 1 / next(tries)), cases, concurrency=1
    )
    assert result.cases.score.tolist() == [1, 0, 1]
    tries = iter([0, 1])
    result = agentic_nb.evaluate(load(text, say=lambda given: 1 / next(tries)), cases[:1])
    assert (result.score, result.steps.baseline.tolist()) == (0.5, [50])


def test_placeholders_get_no_grade_and_make_no_baseline(setenv):
    setenv(AGENTIC_NO_LLM="1")
    result = scored([("a", "a")], RUBRIC, min_grade="D", check=False)
    assert (result.grade, result.cases.grade.isna().all()) == (None, True)
    assert ("no grade" in result.breaches[0], "Placeholder" in repr(result)) == (True, True)
    with pytest.raises(agentic_nb.WorkflowError, match="placeholder"):
        result.save("b.json")


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("{scoring_profile: strikt}", 'Did you mean "strict"?'),
        ("{criteria: [{name: a, critical_floor: 70}]}", "from 0 to 1"),
        ("{criteria: [{name: a, scale: {0: x, 10: y}}]}", "from 1 to 5"),
        ("{criteria: [{name: a, step: sya}]}", 'Did you mean "say"?'),
        ("{criteria: [{name: a, weight: 0}]}", "any weight"),
        ("{criteria: [{name: a}, {name: a}]}", "name of its own"),
    ],
)
def test_load_errors(block, words):
    assert words in str(problems(f"{PARROT}evaluation: {block}", say=print)[0])


def test_a_case_that_always_fails_is_not_hidden_by_the_average():
    pairs = [("a", "a")] * 99 + [("crash", "a")]
    assert scored(pairs, min_score=0.99).breaches == []
    with pytest.raises(agentic_nb.EvaluationFailed, match=r"below 0.5 in 1 case: 99") as caught:
        scored(pairs, min_score=0.99, min_case_score=0.5, repeats=2)
    assert caught.value.evaluation.score == 0.99


def test_a_stored_baseline_goes_by_case_and_not_by_row():
    cases = [{"given": n, "expected": min(n, 2)} for n in range(4)]
    agentic_nb.evaluate(parrot(), cases).save("b.json")
    harder = [{"given": 9, "expected": 0}, *cases[::-1]]
    assert "lacks 1" in agentic_nb.evaluate(parrot(), harder, against="b.json").notices[0]
    worse = load(PARROT, say=lambda given: given or 5)
    with pytest.raises(
        agentic_nb.EvaluationFailed, match=r"0.5, where .* 0.75. It is worse in 1 case: 4"
    ):
        agentic_nb.evaluate(worse, harder, against="b.json")
    assert agentic_nb.evaluate(worse, harder, against="b.json", max_drop=0.25).breaches == []
    write("bad.json", "{}")
    for options, words in (
        ({"against": "none.json"}, "can't read"),
        ({"against": "bad.json"}, "no baseline"),
        ({"against": "b.json", "scorers": "overlap"}, "was scored by exact"),
        ({"against": "b.json", "sample": 1}, "none of these cases"),
    ):
        with pytest.raises(agentic_nb.WorkflowError, match=words):
            agentic_nb.evaluate(worse, harder, **options)


ASK = """{name: ask, inputs: {q: string},
        steps: [{name: a, prompt: '${inputs.q}'}], outputs: {o: '${steps.a.result}'}}"""


def test_the_command_line(model):
    write("ask.yaml", ASK)
    write("cases.csv", "Question,truth\nx,You said: x\ny,You said: y!\n")
    write("variants.yaml", "loud:\n  a.prompt: ${inputs.q}!")
    write("mine.py", "def short(output): return len(output) < 99")
    line = "eval ask.yaml cases.csv --column q=Question --expected truth"
    line += " --scorer exact --scorer mine:short"
    done = in_process(f"{line} --variants variants.yaml --json --save-baseline b.json")
    rows = json.loads(done.stdout)["summary"]
    assert (done.returncode, [(r["score"], r["fixed"]) for r in rows]) == (
        0,
        [(0.75, None), (0.75, 1)],
    )
    before = Path("b.json").read_text()
    model.respond = lambda request: "no"
    done = in_process(f"{line} --against b.json --save-baseline b.json --junit j.xml")
    assert (done.returncode, "stored baseline scored 0.75" in done.stdout) == (1, True)
    assert (ElementTree.parse("j.xml").getroot().get("failures"), Path("b.json").read_text()) == (
        "1",
        before,
    )
    assert in_process("eval ask.yaml cases.csv").returncode == 2


def test_a_threshold_fails_the_cell_and_the_job_also_in_a_replay(model, monkeypatch):
    model.respond = lambda r: {"reason": "", "mark": 3} if "Mark" in r.prompt else "hm"
    write_notebook(
        Path("n.ipynb"),
        f"%%workflow --define\n{ASK}",
        "import agentic_nb\ncases = [{'q': 'x', 'o': 'hm'}]\nloud = {'loud': {'prompt': 'Hey'}}",
        "assert agentic_nb.evaluate('ask', cases, min_score=0.9).score == 1",
        "%workflow eval ask $cases --variants $loud --scorer '{rubric: Kind?}' --min-score 0.6",
    )
    first = in_process("run n.ipynb -o out.ipynb --summary summary.md")
    summary = Path("summary.md").read_text()
    assert "| `baseline` | `1.000 (" in summary
    assert ("✓ It reaches a score of 0.9." in summary, '✕ "' in summary) == (True, True)
    monkeypatch.delenv("AGENTIC_MODEL")
    again = in_process("run n.ipynb -o again.ipynb --replay out.ipynb")
    for done in (first, again):
        assert (done.returncode, "scores 0.5, which is below 0.6" in done.stderr) == (1, True)
        assert "ask.eval: baseline scores 1.000 (" in done.stderr
    shown = nbformat.read("again.ipynb", 4).cells[-1].outputs[-2].data["text/html"]
    assert ("0.500" in shown, len(model.received)) == (True, 5)
