import pytest

import agentic_nb
from tests.support.model_server import error
from tests.support.workflows import load, problems, recorded, replayed, run, statuses, write

SHORT = "{condition: '${steps.a.result | length < 5}', message: 'Too long: ${steps.a.result}'}"


def checked(verify, step="prompt: Write."):
    return f"""steps:
      - {{name: a, {step}, verify: {verify}}}
      - {{name: b, python: echo, inputs: {{value: '${{steps.a.result}}'}}}}"""


def test_criticism_goes_back_and_dependents_see_only_what_passed(model):
    model.script("lengthy", "ok")
    finished = run(checked(SHORT))
    assert finished.steps["b"].result == "ok"
    assert (
        "<last_answer>\nlengthy\n</last_answer>\n\n<criticism>\nToo long: lengthy"
        in model.prompts()[1]
    )
    stored = agentic_nb.get_run(finished.id).steps["a"]
    assert [check.criticism for check in stored.checks] == ["Too long: lengthy", None]


@pytest.mark.parametrize(
    ("rounds", "calls"), [("", 3), (", max_rounds: 0", 1), (", max_rounds: 4", 5)]
)
def test_corrections_are_bounded(rounds, calls, model):
    finished = run(checked(f"{{condition: false{rounds}}}", "prompt: Write., retry: 3"))
    assert (statuses(finished), len(model.received)) == ({"a": "failed", "b": "skipped"}, calls)
    [handoff] = finished.handoffs
    assert (handoff.kind, handoff.task) == ("verification", "Write.")
    assert handoff.partial_results.startswith("You said")


def asserts(result):
    raise AssertionError("no good")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        (lambda r: True, None),
        (lambda r: (True, "fine"), None),
        (lambda r: {"passed": True}, None),
        (lambda r: False, "did not say why"),
        (lambda r: "no good", "no good"),
        (lambda r: (False, "no good"), "no good"),
        (lambda r: {"passed": False, "criticism": "no good"}, "no good"),
        (asserts, "no good"),
        (lambda r: None, "Return True"),
        (lambda r: {"passed": "false"}, "Return True"),
        (lambda r: 1 / 0, "Its check failed. ZeroDivisionError"),
    ],
)
def test_what_a_function_may_say(check, words):
    step = run(checked("{python: check}", "python: echo"), check=check).steps["a"]
    assert step.status == ("failed" if words else "succeeded")
    assert (words or "") in (step.error or "")


def test_a_check_gets_the_result_even_if_an_input_has_its_name():
    seen = []

    def check(text, limit):
        seen.append((text, limit))
        return True

    text = checked("{python: check, inputs: {limit: 3}}", "python: loud, inputs: {text: hi}")
    run(text, check=check, loud=lambda text: text.upper())
    run(text, check=check, loud=lambda text: {"text": "field"})
    assert seen == [("HI", 3), ("field", 3)]


def test_a_judge_sees_the_task_the_criteria_and_the_result(model):
    model.script(
        "one", {"criticism": "No rhyme.", "passed": False}, "two", {"criticism": "", "passed": True}
    )
    text = checked("{agent: validator, prompt: It rhymes.}", "prompt: Write., inputs: {topic: tea}")
    finished = recorded(text)
    judge = model.received[1]
    assert judge.system.startswith("# Validator")
    assert all(f"\n{part}\n" in judge.prompt for part in ("Write.", "It rhymes.", "tea", "one"))
    assert "No rhyme." in model.prompts()[2]
    assert (finished.steps["a"].result, finished.steps["a"].usage.calls) == ("two", 4)
    assert (replayed(text).steps["b"].result, len(model.received)) == ("two", 4)


def test_a_judge_that_fails_has_passed_nothing(model):
    model.script("one", error(400))
    assert statuses(run(checked("{agent: validator}"))) == {"a": "failed", "b": "skipped"}


def test_functions_and_workflows_hear_criticism_and_can_judge():
    write(
        "workflows/writer.yaml",
        """{inputs: {criticism: {default: ''}}, steps: [{name: w, python: echo}],
        outputs: {text: '${inputs.criticism}'}}""",
    )
    write(
        "workflows/critic.yaml",
        """{inputs: {text: any}, steps: [{name: c, python: echo}],
        outputs: {passed: "${inputs.text == 'More!'}", criticism: More!}}""",
    )
    for step in ("python: writer", "workflow: writer"):
        finished = run(
            checked("{agent: critic}", step), writer=lambda criticism="": {"text": criticism}
        )
        assert (finished.steps["b"].result, finished.steps["a"].corrections) == (
            {"text": "More!"},
            1,
        )


def test_each_item_is_checked_by_itself(model):
    model.respond = lambda r: "ok" if r.prompt[0] == "0" or "criticism" in r.prompt else "lengthy"
    finished = run(checked(SHORT, "for_each: [0, 1], prompt: '${item}'"))
    assert (finished.steps["b"].result, len(model.received)) == (["ok", "ok"], 3)


def test_a_tool_is_not_called_again():
    calls = []
    run(checked("{condition: false}", "tool: pay"), pay=lambda: calls.append(1))
    assert calls == [1]


def test_what_passed_is_reused_and_what_failed_is_not(model):
    workflow = load(checked(SHORT))
    model.script(*["lengthy"] * 7, "ok")
    failed = workflow.run(cache=True, check=False)
    workflow.run(cache=True, check=False)
    assert len(model.received) == 6
    assert workflow.run(resume=failed.id).steps["b"].result == "ok"
    assert workflow.run(resume=failed.id).steps["b"].result == "ok"
    assert (workflow.run(cache=True).steps["b"].result, len(model.received)) == ("ok", 8)


def test_placeholders_pass_a_judge_and_say_so(setenv):
    setenv(AGENTIC_NO_LLM="1")
    finished = run(checked("{agent: validator}", "python: echo"))
    assert (finished.status, finished.placeholder) == ("succeeded", True)


@pytest.mark.parametrize(
    ("verify", "words"),
    [
        ("{}", "in one way"),
        ("{condition: true, agent: validator}", "in one way"),
        ("{python: chek}", "not defined"),
        ("{python: echo, model: x}", "no use for it"),
        ("{agent: refine}", "gives no verdict"),
        ("{condition: true, max_round: 1}", 'Did you mean "max_rounds"?'),
        ("{condition: '${steps.b.result}'}", "cycle"),
    ],
)
def test_load_errors(verify, words):
    assert words in str(problems(checked(verify)))


def test_criticism_is_added_to_a_task_but_never_to_data():
    def slug(text: str):
        return text.lower()

    def writer(task: str):
        return task

    verify = "{condition: '${steps.a.result | length > 4}', message: Too short.}"
    text = checked(verify, "agent: f, prompt: Hi")
    assert statuses(run(text, f=slug))["a"] == "failed"
    assert "Too short." in run(text, f=writer).steps["a"].result
