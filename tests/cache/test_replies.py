import itertools

import pytest

from tests.support.model_server import Stopped, calls
from tests.support.workflows import load, write

TWO = """
name: two
steps:
  - {name: a, prompt: First}
  - {name: b, prompt: "Then ${steps.a.result}"}
"""


@pytest.fixture(autouse=True)
def numbered(model):
    """No two replies are alike."""
    numbers = itertools.count()
    model.respond = lambda request: f"reply {next(numbers)}"


def cached(text, inputs=None, /, **functions):
    return load(text, **functions).run(inputs, cache=True, check=False)


def results(run):
    return [step.result for step in run.steps.values()]


def test_editing_the_last_prompt_pays_for_that_step_alone(model, setenv):
    setenv(AGENTIC_MODEL="openai:gpt-6.2-sol")
    first = cached(TWO)
    second = cached(TWO.replace("Then", "After"))
    assert model.prompts() == ["First", "Then reply 0", "After reply 0"]
    a, b = second.steps.values()
    assert (a.cached, a.model, a.usage.calls) == (1, "openai:gpt-6.2-sol", 0)
    assert second.saved.cost == first.steps["a"].usage.cost > 0
    assert (b.cached, b.why_again) == (0, "its prompt changed")
    assert '"b", because its prompt changed' in second._repr_html_().replace("&quot;", '"')


def test_headless_runs_ask_again_unless_told_and_fresh_replaces_the_cache(model, setenv):
    assert results(load(TWO).run()) == ["reply 0", "reply 1"]
    assert results(load(TWO).run()) == ["reply 2", "reply 3"]
    setenv(AGENTIC_CACHE="1")
    assert results(load(TWO).run()) == ["reply 2", "reply 3"]
    assert results(load(TWO).run(fresh=True)) == ["reply 4", "reply 5"]
    assert results(load(TWO).run()) == ["reply 4", "reply 5"]


def test_a_step_can_say_otherwise():
    text = "steps: [{name: a, prompt: Hi, cache: %s}]"
    assert results(load(text % "true").run()) == results(load(text % "true").run())
    assert results(cached(text % "false")) != results(cached(text % "false"))


def test_like_prompts_get_independent_replies_that_are_each_reused(model):
    text = """
    steps:
      - {name: a, prompt: Same}
      - {name: b, prompt: Same}
      - {name: five, for_each: "${range(5)}", prompt: Same}
      - {name: loop, prompt: Same, loop_until: "${loop.round} == 3"}
    """
    first = cached(text)
    assert (len(model.received), len(set(first.steps["five"].result))) == (10, 5)
    assert (results(cached(text)), len(model.received)) == (results(first), 10)
    assert len(set(cached(text.replace("(5)", "(6)")).steps["five"].result)) == 6
    assert cached(f"    name: other{text}").usage.calls == 10


def test_a_new_step_does_not_take_the_reply_of_one_with_the_same_prompt():
    cached("steps: [{name: a, prompt: Same}]")
    both = cached("steps: [{name: new, prompt: Same}, {name: a, prompt: Same, depends_on: new}]")
    assert results(both) == ["reply 1", "reply 0"]


def test_rows_are_reused_wherever_they_stand():
    text = (
        "inputs: {rows: array}\nsteps: [{name: a, for_each: '${inputs.rows}', prompt: '${item}'}]"
    )
    p, q = cached(text, {"rows": ["p", "q"]}).steps["a"].result
    assert cached(text, {"rows": ["new", "q", "p"]}).steps["a"].result == ["reply 2", q, p]


@pytest.mark.parametrize(
    "change",
    ["model: 'openai:other'", "system: Be brief", "params: {temperature: 1}", "tools: [json_dump]"],
)
def test_whatever_changes_the_request_asks_again(change):
    cached("steps: [{name: a, prompt: Hi}]")
    step = cached(f"steps: [{{name: a, prompt: Hi, {change}}}]").steps["a"]
    assert (step.result, step.why_again.endswith("changed")) == ("reply 1", True)


def test_another_server_asks_again(other_server, monkeypatch):
    cached(TWO)
    other_server.configure("chat", monkeypatch)
    assert cached(TWO).usage.calls == 2


@pytest.mark.parametrize(
    "bad", [Stopped("truncated", '{"n": 1}'), Stopped("refused", '{"n": 1}'), '{"n": "x"}', ""]
)
def test_a_bad_reply_is_never_cached(model, bad):
    text = "steps: [{name: a, prompt: Hi, outputs: {n: integer}}]"
    model.respond = lambda request: bad
    assert cached(text).status == "failed"
    model.script({"n": 2})
    assert results(cached(text)) == [{"n": 2}]


@pytest.mark.parametrize("bad", [Stopped("truncated", "Half"), Stopped("refused", "No"), " "])
def test_a_bad_reply_in_plain_text_is_never_cached(model, bad):
    text = "steps: [{name: a, prompt: Hi}]"
    model.script(bad, "Whole")
    assert cached(text).status == "failed"
    assert results(cached(text)) == ["Whole"]


def test_a_repaired_reply_is_reused_without_its_repairs(model):
    text = "steps: [{name: a, prompt: Hi, outputs: {n: integer}}]"
    model.script("Hm", {"n": 2})
    cached(text)
    again = cached(text)
    assert (results(again), again.usage.calls, again.saved.calls) == ([{"n": 2}], 0, 2)


def test_placeholders_and_real_replies_never_stand_in_for_each_other(setenv):
    setenv(AGENTIC_NO_LLM="1")
    placeholders = results(cached(TWO))
    setenv(AGENTIC_NO_LLM="0")
    assert results(cached(TWO)) == ["reply 0", "reply 1"]
    setenv(AGENTIC_NO_LLM="1")
    assert results(cached(TWO)) == placeholders


def test_tools_run_again_and_a_new_result_gets_a_new_reply(model):
    text = "steps: [{name: a, prompt: Read, tools: [file_read]}]"
    model.respond = lambda r: r.results[0] if r.results else calls(file_read={"path": "note"})
    for content, asked in (("old", 2), ("old", 0), ("new", 1)):
        write("note", content)
        run = cached(text)
        assert (content in run.steps["a"].result, run.usage.calls) == (True, asked)


def test_a_retry_around_a_cached_reply_asks_anew(model):
    write(
        "workflows/child.yaml",
        """
steps:
  - {name: ask, prompt: Hi}
  - {name: check, assert: "${steps.ask.result} == 'reply 2'"}
""",
    )
    assert cached("steps: [{name: a, workflow: child}]").status == "failed"
    assert cached("steps: [{name: a, workflow: child, retry: 2}]").status == "succeeded"


def test_steps_that_were_reused_in_part_say_so_under_one_reason(model):
    each = "for_each: '${range(inputs.n)}', prompt: '${item}'"
    workflow = load(f"inputs: {{n: int}}\nsteps: [{{name: a, {each}}}, {{name: b, {each}}}]")
    workflow.run({"n": 1}, cache=True)
    shown = workflow.run({"n": 2}, cache=True)._repr_html_().replace("&quot;", '"')
    assert 'Not reused: part of "a", part of "b", because some items had no result yet.' in shown
