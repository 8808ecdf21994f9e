import itertools
import json
import random
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

import agentic_nb
from tests.support.model_server import HANG, Stopped, calls, error
from tests.support.workflows import ROOT, batch, load, recorded, replayed, statuses, write

CHAIN = """
name: chain
inputs: {topic: {default: tea}}
steps:
  - {name: outline, prompt: "Outline ${inputs.topic}"}
  - {name: aside, prompt: Tell a joke}
  - {name: draft, prompt: "Write up ${steps.outline.result}"}
  - {name: title, prompt: "Name ${steps.draft.result}"}
outputs: {title: ${steps.title.result}, joke: ${steps.aside.result}}
"""


@pytest.fixture
def model(model):
    """No two of its replies are the same."""
    numbers = itertools.count()
    model.respond = lambda request: f"reply {next(numbers)}"
    return model


@pytest.fixture
def unplug(monkeypatch):
    def unplug():
        for name in ("AGENTIC_MODEL", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"):
            monkeypatch.delenv(name, raising=False)
        shutil.rmtree(".agentic")

    return unplug


def test_a_replay_needs_no_model_and_makes_no_store(any_model, unplug):
    first = recorded(CHAIN)
    unplug()
    again = replayed(CHAIN)
    assert (again.status, again.outputs) == ("succeeded", first.outputs)
    assert (again.usage.calls, again.replayed, again.saved) == (0, 4, first.usage)
    assert again.steps["title"].model == first.steps["title"].model
    assert (len(any_model.received), Path(".agentic").exists()) == (4, False)
    assert "A replay of r.json" in again._repr_html_()


def test_the_variable_does_what_the_option_does(model, setenv):
    first = recorded(CHAIN)
    setenv(AGENTIC_REPLAY="r.json")
    assert load(CHAIN).run().outputs == first.outputs


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Write up", "Expand", "The prompt changed:\n- Write up reply"),
        ("name: draft,", "name: draft, system: Be brief,", "+ Be brief"),
        ("name: draft,", "name: draft, model: 'openai:other',", "- the default\n+ openai:other"),
        ("name: draft,", "name: draft, params: {seed: 1},", '+ {"seed": 1}'),
        ("name: draft,", "name: draft, outputs: {a: string},", "The outputs changed"),
        ("name: draft,", "name: draft, tools: [file_read],", "+ file_read"),
        ("draft", "essay", 'no such request from "essay"'),
        ("default: tea", "default: jam", "not as recorded: topic"),
        ("name: chain", "name: other", 'no run of "other", only of chain'),
    ],
)
def test_a_request_that_is_not_in_the_record_fails_and_shows_what_differs(model, old, new, words):
    recorded(CHAIN)
    again = replayed(CHAIN.replace(old, new))
    assert (again.status, len(model.received)) == ("failed", 4)
    assert words in again.error
    assert "--live-on-miss" in again.error


def test_a_change_deep_in_a_long_line_is_what_is_shown(model):
    text = "steps: [{name: a, prompt: '%s'}]"
    recorded(text % ("so " * 3000 + "red" + " so" * 3000))
    removed, added = replayed(text % ("so " * 3000 + "blue" + " so" * 3000)).error.splitlines()[1:3]
    assert ("so red so" in removed, "so blue so" in added, len(added) < 200) == (True,) * 3


@pytest.mark.parametrize("more", ["", "for_each: [1, 2],"])
def test_no_tolerance_hides_a_miss(model, more):
    text = f"steps: [{{name: a, prompt: Hi, {more} on_error: continue, retry: 2}}]"
    recorded(text)
    assert replayed(text.replace("Hi", "Ho")).status == "failed"


def test_only_an_edited_step_and_those_it_affects_go_live(model):
    first = recorded(CHAIN)
    again = replayed(CHAIN.replace("Write up", "Expand"), live=True)
    assert [prompt.split()[0] for prompt in model.prompts()[4:]] == ["Expand", "Name"]
    assert again.outputs["joke"] == first.outputs["joke"]
    agentic_nb.export(again, "r.json")
    assert replayed(CHAIN.replace("Write up", "Expand")).outputs == again.outputs


def test_a_placeholder_never_fills_a_gap_among_real_replies(model, setenv):
    recorded(CHAIN)
    setenv(AGENTIC_NO_LLM="1")
    assert replayed(CHAIN, live=True).status == "succeeded"
    assert "Configure a model" in replayed(CHAIN.replace("Write up", "Expand"), live=True).error


@pytest.mark.parametrize("store", ["sqlite", "memory"])
@pytest.mark.parametrize("live", [False, True])
def test_nothing_of_a_record_enters_the_cache(model, setenv, store, live):
    setenv(AGENTIC_HOME="theirs")
    theirs = recorded(CHAIN)
    setenv(AGENTIC_HOME="ours", AGENTIC_STORE=store, AGENTIC_CACHE="1")
    assert replayed(CHAIN, live=live).outputs == theirs.outputs
    assert load(CHAIN).run().usage.calls == 4


def test_the_cache_does_not_answer_for_a_strict_replay(model, setenv):
    setenv(AGENTIC_CACHE="1")
    edited = CHAIN.replace("Name", "Call")
    load(edited).run()
    recorded(CHAIN)
    assert replayed(edited).status == "failed"


def test_a_resumed_live_replay_stays_a_replay(model):
    text = CHAIN.replace(
        "outputs:", "  - {name: gate, approval: OK?, depends_on: [title]}\noutputs:"
    )
    recorded(CHAIN)
    stopped = replayed(text.replace("Name", "Call"), live=True)
    agentic_nb.get_run(stopped.id).approve("gate")
    assert agentic_nb.resume(stopped.id).status == "succeeded"
    assert len(model.received) == 5


def test_the_record_of_a_resumed_run_has_all_its_answers(model):
    text = CHAIN.replace(
        "outputs:", "  - {name: gate, approval: OK?, depends_on: [title]}\noutputs:"
    )
    done = agentic_nb.resume(recorded(text).id, approve="gate")
    agentic_nb.export(done.id, "r.json")
    assert replayed(text).outputs == done.outputs
    assert agentic_nb.read_runs("r.json")[0].usage == done.usage


def test_like_prompts_keep_their_own_replies_and_one_more_is_a_miss(model):
    text = "steps: [{name: a, for_each: '${range(5)}', prompt: Again}]"
    first = recorded(text)
    assert replayed(text).steps["a"].result == first.steps["a"].result
    assert replayed(text.replace("5", "6")).status == "failed"
    assert len(set(replayed(text.replace("5", "6"), live=True).steps["a"].result)) == 6


@pytest.mark.parametrize("seed", range(5))
def test_rows_that_have_moved_get_their_own_replies(model, seed):
    text = """
    inputs: {rows: table}
    steps: [{name: a, for_each: ${inputs.rows}, prompt: "${item.text}"}]
    """
    rows = pd.DataFrame({"text": [f"row {n}" for n in range(30)]})
    first = recorded(text, {"rows": rows}).steps["a"].result
    some = random.Random(seed).sample(range(30), 20)
    assert replayed(text, {"rows": rows.loc[some]}).steps["a"].result.equals(first.loc[some])


def test_failures_repairs_and_retries_come_out_as_they_did(model, unplug):
    scripts = {
        "0": ['{"n": 0}'],
        "1": ["no", '{"n": 1}'],
        "2": ["no"] * 6,
        "3": [Stopped("truncated", "{"), '{"n": 3}'],
        "4": [error(400)] * 2,
        "5": [HANG] * 9,
    }
    model.respond = lambda request: scripts[request.prompt[0]].pop(0)
    text = batch(5, "outputs: {n: integer}, on_error: continue, retry: 1").removesuffix("]")
    text += ", {name: slow, prompt: '5', timeout: 0.2, on_error: continue}]"
    first = recorded(text).to_frame("a")[["n", "status", "error"]]
    assert list(first["status"] == "failed") == [False, False, True, False, True]
    assert replayed(text, live=True).usage.calls == 0
    unplug()
    again = replayed(text)
    assert again.to_frame("a")[["n", "status", "error"]].equals(first)
    assert (again.status, again.steps["slow"].error) == ("succeeded", "Timed out after 0.2 s.")


def test_a_call_that_a_bad_key_stopped_may_go_live(model):
    model.script(error(401), "Hello")
    recorded(batch(1))
    assert "401" in replayed(batch(1)).error
    assert replayed(batch(1), live=True).steps["a"].result == ["Hello"]


def test_loops_and_children_replay_round_by_round(model, unplug):
    write("workflows/child.yaml", "steps: [{name: a, prompt: Hi}]\noutputs: {a: ${steps.a.result}}")
    text = """
    steps:
      - {name: each, for_each: [1, 2], workflow: child, loop_until: false}
      - {name: own, prompt: Again, loop_until: false}
    outputs: {each: ${steps.each.result}, own: ${steps.own.result}}
    """
    first = recorded(text)
    unplug()
    again = replayed(text)
    assert (again.outputs, again.replayed) == (first.outputs, 9)


def test_placeholders_replay_as_placeholders_and_never_in_a_models_stead(model, monkeypatch):
    text = "inputs: {m: {required: false}}\nsteps: [{name: a, prompt: Hi, model: ${inputs.m}}]"
    real = recorded(text)
    again = replayed(text, {"m": "placeholder"})
    assert (again.steps["a"].result, again.placeholder) == (real.steps["a"].result, False)
    monkeypatch.setenv("AGENTIC_NO_LLM", "1")
    recorded(text)
    monkeypatch.delenv("AGENTIC_NO_LLM")
    assert replayed(text).placeholder


def test_tools_are_answered_from_the_record_and_python_steps_run(any_model, unplug):
    made = []

    def stock(item: str) -> int:
        """How many are left."""
        made.append(item)
        return 7 if item == "tea" else 1 // 0

    def shout(text):
        made.append("python")
        return text.upper()

    any_model.script(calls(("stock", {"item": "tea"}), ("stock", {"item": "jam"})), "seven")
    text = """
    steps:
      - {name: ask, prompt: How many?, tools: [stock]}
      - {name: loud, python: shout, inputs: {text: ${steps.ask.result}}}
      - {name: save, tool: file_write, inputs: {path: a.txt, content: ${steps.loud.result}}}
      - {name: broken, tool: stock, inputs: {item: jam}, on_error: continue}
    outputs: {saved: ${steps.save.result}, why: ${steps.broken.error}}
    """
    first = recorded(text, stock=stock, shout=shout)
    unplug()
    made.clear()
    Path("a.txt").unlink()
    again = replayed(text, stock=stock, shout=shout)
    assert (again.outputs, made, Path("a.txt").exists()) == (first.outputs, ["python"], False)
    assert [call.arguments["item"] for call in again.steps["ask"].tool_calls] == ["tea", "jam"]
    changed = replayed(text, stock=stock, shout=lambda text: "EIGHT")
    assert "- content (string): SEVEN\n+ content (string): EIGHT" in changed.error
    assert "How many are left." in replayed(text, stock=lambda item: 0, shout=shout).error


def test_a_live_turn_goes_on_from_recorded_ones(any_model):
    write("a.txt", "then")
    text = "steps: [{name: a, prompt: Read, tools: [file_read]}]"
    any_model.script(calls(file_read={"path": "a.txt"}), error(401), "Done")
    recorded(text)
    write("a.txt", "now")
    assert replayed(text, live=True).steps["a"].result == "Done"
    assert any_model.received[-1].results == ["then"]


def test_an_mcp_server_is_neither_needed_nor_started(model, unplug):
    command = json.dumps([sys.executable, str(ROOT / "tests/support/mcp_server.py")])
    write("agentic.toml", f"[mcp_servers.calc]\ncommand = {command}\nread_only = ['add']")
    model.script(calls(calc_add={"a": 1, "b": 2}), "three")
    text = """
    steps:
      - {name: a, prompt: Add, tools: [calc/add]}
      - {name: b, tool: calc/add, inputs: {a: 2, b: 2}}
    outputs: {a: ${steps.a.result}, b: ${steps.b.result}}
    """
    assert recorded(text).outputs == {"a": "three", "b": 4}
    unplug()
    Path("agentic.toml").unlink()
    assert replayed(text).outputs == {"a": "three", "b": 4}


def test_a_tools_result_comes_back_with_its_types_or_not_at_all():
    frame = pd.DataFrame({"z": [1.0] * 9000, "a": pd.Categorical(["x"] * 9000)})
    text = "inputs: {x: any}\nsteps: [{name: a, tool: echo, inputs: {value: ${inputs.x}}}]"
    recorded(text, {"x": frame})
    pd.testing.assert_frame_equal(replayed(text, {"x": frame}).steps["a"].result, frame)
    assert "DataFrame with the digest" in replayed(text, {"x": frame[1:]}).error
    recorded(text, {"x": 1}, echo=lambda value: object())
    assert "not its answer: a value of type object" in replayed(text, {"x": 1}).error


def test_the_runs_context_is_never_stale():
    text = """
    inputs: {n: integer}
    steps:
      - {name: put, tool: context_set, inputs: {key: n, value: ${inputs.n}}}
      - {name: get, tool: context_get, inputs: {key: n}, depends_on: [put]}
    """
    recorded(text, {"n": 1})
    assert replayed(text, {"n": 2}).steps["get"].result == 2


@pytest.mark.parametrize("given", [{}, {"token": ""}, {"token": "another-token"}])
def test_a_secret_input_is_not_needed(model, given):
    text = """
    inputs: {token: {type: string, secret: true}}
    steps:
      - {name: a, tool: fetch, inputs: {headers: {auth: "Bearer ${inputs.token}"}}}
      - {name: b, prompt: "Use ${inputs.token}"}
    """
    recorded(text, {"token": "s3cret-token"}, fetch=lambda headers: 200)
    assert set(statuses(replayed(text, given, fetch=lambda headers: 500)).values()) == {"succeeded"}


def test_a_result_with_a_secret_replays_redacted_but_never_into_a_live_call():
    text = """
    inputs: {token: {secret: true}}
    steps: [{name: a, tool: echo, inputs: {value: {n: ${range(300) | list}, t: ${inputs.token}}}}]
    """
    recorded(text, {"token": "s3cret-token"})
    assert "s3cret" not in Path("r.json").read_text()
    assert replayed(text).steps["a"].result == {"n": list(range(300)), "t": "[redacted]"}
    assert replayed(text, {"token": "new-token"}, live=True).steps["a"].result["t"] == "new-token"


@pytest.mark.parametrize(
    ("options", "words"),
    [({"replay": "none.ipynb"}, "can't read"), ({"live_on_miss": True}, "Add --replay")],
)
def test_bad_options(options, words):
    with pytest.raises(agentic_nb.WorkflowError, match=words):
        load(CHAIN).run(**options)
