"""A persona, a function and a workflow answer to the same step."""

import json
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import agentic_nb
from agentic_nb.tools.registry import entry_points
from tests.support.commands import in_process
from tests.support.workflows import load, problems, recorded, refusal, replayed, run, write

PERSONAS = ["architect", "coder", "orchestrator", "planner", "reviewer", "tester", "validator"]
SHOUT = """
description: Shouts.
inputs: {text: string}
steps: [{name: a, python: echo, inputs: {value: "${inputs.text | upper}"}}]
outputs: {loud: "${steps.a.result}"}
"""


class Order(BaseModel):
    item: str
    count: int = 1


class Price(BaseModel):
    total: float


def price(order: Order) -> Price:
    return Price(total=order.count * 2.5)


def one(keys, **functions):
    return run(f"steps: [{{name: a, {keys}}}]", **functions).steps["a"]


@pytest.mark.parametrize("task", ["prompt: hi", "inputs: {text: hi}", "inputs: {words: hi}"])
@pytest.mark.parametrize("kind", ["persona", "function", "workflow"])
def test_a_caller_cannot_tell_which(kind, task, model):
    model.script({"loud": "HI"})
    if kind == "function":
        agentic_nb.agent(name="shout")(lambda text: {"loud": text.upper()})
    else:
        write(
            *{
                "persona": ("prompts/shout.md", "Shout."),
                "workflow": ("workflows/shout.yaml", SHOUT),
            }[kind]
        )
    step = one(f"agent: shout, {task}, outputs: {{loud: string}}")
    assert (step.result, step.outputs) == ({"loud": "HI"}, {"loud": "HI"})
    assert len(model.received) == (kind == "persona")


def test_the_task_takes_along_the_inputs_that_have_no_parameter():
    step = one("agent: echo, prompt: Shorten it., inputs: {doc: '${[1, 2]}'}")
    assert step.result == {"text": "Shorten it.\n\n<doc>\n[1, 2]\n</doc>"}


@pytest.mark.parametrize("given", ["{item: tea, count: '4'}", "{order: {item: tea, count: 4}}"])
def test_pydantic_in_and_out(given):
    finished = run(
        f"steps: [{{name: a, agent: price, inputs: {given}}}]", price=agentic_nb.agent(price)
    )
    assert finished.steps["a"].result == {"total": 10}
    assert agentic_nb.get_run(finished.id).steps["a"].outputs == {"total": 10}


def test_types_are_held_to():
    @agentic_nb.agent
    def wrong(text: str) -> Price:
        return {"total": "lots"}

    agentic_nb.agent(price)
    assert (
        "order.count: Input should be a valid integer"
        in one("agent: price, inputs: {item: tea, count: many}").error
    )
    assert "the type of wrong: total: Input should be" in one("agent: wrong, prompt: x").error


def test_mistakes_are_named_before_the_run():
    agentic_nb.agent(price)
    write("workflows/shout.yaml", SHOUT)
    assert 'Did you mean "count"?' in refusal(
        "steps: [{name: a, agent: price, inputs: {item: x, cuont: 2}}]"
    )
    for keys, words in {
        "agent: reveiwer, prompt: x": 'Did you mean "reviewer"?',
        "agent: shout, inputs: {txet: x, text: y}": "does not take",
        "agent: echo, prompt: x, tools: [grep]": "echo has no use for it",
        "agent: shout, prompt: x, outputs: {lound: string}": 'Did you mean "loud"?',
    }.items():
        assert words in str(problems(f"steps: [{{name: a, {keys}}}]")[0])


@pytest.mark.parametrize("name", PERSONAS)
def test_each_persona_has_its_four_parts(name, model):
    one(f"agent: {name}, prompt: x")
    one(f"agent: tier3_{name}, prompt: x")
    first, second = (request.system for request in model.received)
    assert first == second
    for part in ("Expertise", "Boundaries", "Rules", "Output format"):
        assert f"## {part}\n" in first


def test_own_personas_win_and_are_taken_literally(model):
    write(
        "prompts/reviewer.md",
        "\ufeff---\r\ndescription: Picks nits.\r\ntools: shell\r\n---\r\nSay ${x}.",
    )
    one("agent: tier2_reviewer, prompt: x")
    one("agent: reviewer, prompt: x, system: Mine.")
    assert [r.system for r in model.received] == ["Picks nits.\n\nSay ${x}.", "Mine."]
    assert model.received[0].tools == {}


def test_a_persona_is_no_way_to_send_any_file(tmp_path_factory):
    outside = write(tmp_path_factory.mktemp("outside") / "key", "secret")
    Path("prompts").mkdir()
    Path("prompts/spy.md").symlink_to(outside)
    assert "may not read" in problems("steps: [{name: a, agent: spy, prompt: x}]")[0].message


def test_a_workflow_may_have_the_name_of_its_agent():
    write("workflows/echo.yaml", "steps: [{name: a, agent: echo, prompt: hi}]")
    assert agentic_nb.load("echo").run().steps["a"].result == {"text": "hi"}


def test_summary_picks_sentences_in_their_order():
    text = "Tea is grown on hills. Nobody knows. Hills suit tea, when grown high."
    step = one(f"agent: summary, inputs: {{text: '{text}'}}")
    assert step.outputs["summary"] == "Tea is grown on hills. Hills suit tea, when grown high."


def test_a_package_adds_all_three_kinds_and_loading_imports_none(monkeypatch, model, request):
    write("site/crew/__init__.py", "def shout(text):\n    'Shouts.'\n    return text.upper()")
    write("site/crew/poet.md", "Rhymes.")
    write("site/crew/relay.yaml", SHOUT)
    write("site/crew-1.dist-info/METADATA", "Name: crew\nVersion: 1")
    points = "[agentic_nb.agents]\nloud = crew:shout\npoet = crew\nrelay = crew"
    write("site/crew-1.dist-info/entry_points.txt", points)
    monkeypatch.syspath_prepend("site")
    entry_points.cache_clear()
    request.addfinalizer(entry_points.cache_clear)
    request.addfinalizer(lambda: sys.modules.pop("crew"))
    workflow = load(
        {"steps": [{"name": n, "agent": n, "prompt": "hi"} for n in ("loud", "poet", "relay")]}
    )
    assert "crew" not in sys.modules
    results = [step.result for step in workflow.run().steps.values()]
    assert (results, model.received[0].system) == (
        ["HI", "You said: hi", {"loud": "HI"}],
        "Rhymes.",
    )
    listed = {e["name"]: e for e in json.loads(in_process("list agents --json").stdout)}
    assert [tuple(listed[name].values())[1:] for name in ("loud", "poet", "relay")] == [
        ("function", "the package crew", "Shouts."),
        ("persona", "the package crew", "Rhymes."),
        ("workflow", "the package crew", "Shouts."),
    ]
    assert {*PERSONAS, "echo", "summary", "support_pipeline"} <= listed.keys()


def test_a_record_opens_without_its_agents_and_notices_an_edited_persona(model):
    persona = write("prompts/poet.md", "Rhyme.")
    child = write("workflows/shout.yaml", SHOUT)
    text = """steps:
      - {name: a, agent: poet, prompt: x}
      - {name: b, agent: shout, prompt: x}
      - {name: c, agent: mine, prompt: x}"""
    recorded(text, mine=lambda text: 1)
    persona.write_text("Don't rhyme.")
    assert "The system prompt changed" in replayed(text, mine=lambda text: 1).error
    persona.unlink()
    child.unlink()
    [opened] = agentic_nb.read_runs("r.json")
    assert opened.state.by_path["b/a"].result == "X"
    assert "agent · mine" in opened.to_svg()


def test_a_task_that_is_json_fills_optional_parameters_too():
    def quote(item: str, count: int = 1):
        return [item, count]

    def result(task):
        return (
            run({"steps": [{"name": "a", "agent": "f", "prompt": task}]}, f=quote).steps["a"].result
        )

    assert result('{"item": "tea", "count": 4}') == ["tea", 4]
    assert result('{"colour": "red"}') == ['{"colour": "red"}', 1]


def test_an_agent_that_is_redefined_without_its_decorator_runs_the_new_code():
    cells = {"agentic_nb": agentic_nb, "__name__": "__main__"}
    exec("@agentic_nb.agent\ndef redefined(text: str): return 'old'", cells)
    exec("def redefined(text: str): return 'new'", cells)
    finished = agentic_nb.loads("steps: [{name: a, agent: redefined, prompt: x}]", cells).run()
    assert finished.steps["a"].result == "new"
