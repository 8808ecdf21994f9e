"""Models that call tools, through each adapter."""

import asyncio
import functools
import json
import threading
from typing import Literal

import pandas as pd
import pydantic
import pytest
from pydantic import BaseModel

import agentic_nb
from agentic_nb.tools import registry
from tests.support.model_server import Raw, Stopped, calls, error, server_entry
from tests.support.workflows import load, problems, refusal, run, try_tool, use, watched, write


def add(a: int, b: int = 1) -> int:
    """Adds two numbers.

    Args:
        a: The first.
    """
    return a + b


def step(tools, more=""):
    return f"steps: [{{name: a, prompt: Go, tools: [{tools}], {more}}}]"


@pytest.mark.parametrize("streamed", [False, True])
async def test_two_turns_of_tools_then_declared_outputs(any_model, protocol, streamed):
    agentic_nb.tool(add)
    first = calls(("add", {"a": 1, "b": "2"}), ("json_load", {"text": '{"é": 1}'}))
    any_model.script(first, calls(add={"a": 3}), {"n": 4})
    text = step("add, json_load", "outputs: {n: integer}")
    finished = watched(text)[0] if streamed else load(text).prepare()
    await finished.execute()
    assert finished.steps["a"].result == {"n": 4}, finished.error
    last = any_model.received[-1]
    assert last.results == ["3", '{"é": 1}', "4"]
    assert json.dumps(last.turns).count(f'"{first.calls[1][0]}"') == 2
    assert protocol == "chat" or json.dumps(last.turns).count("opaque") == 2
    assert [call.tool for call in finished.steps["a"].tool_calls].count("add") == 2


def test_the_schema_comes_from_hints_and_docstring(any_model):
    run(step("add"), add=add).check()
    described = any_model.received[0].tools["add"]
    schema = described.get("parameters") or described["input_schema"]
    assert described["description"] == "Adds two numbers."
    assert schema["properties"] == {
        "a": {"type": "integer", "description": "The first."},
        "b": {"type": "integer", "default": 1},
    }
    assert schema["required"] == ["a"]


def test_a_step_without_tools_offers_none(any_model):
    agentic_nb.tool(add)
    run("steps: [{name: a, prompt: Go}]")
    assert "tools" not in any_model.received[0].body


class Order(BaseModel):
    id: str
    kind: Literal["new", "used"]


def test_arguments_arrive_as_their_types_under_any_name(model):
    def place(schema: Order, copy=None, *, json: str = None):  # noqa: RUF013
        return f"{schema.kind} {copy} {json}"

    model.script(calls(place={"schema": {"id": "7", "kind": "new"}, "json": None}), "done")
    run(step("place"), place=place).check()
    assert model.received[1].results == ["new None None"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"a": "many"}, "a: Input should be a valid integer"),
        ({}, "a: Field required"),
        ({"a": 1, "c": 2}, "c: Extra inputs"),
        ('{"a": ', "not JSON"),
        ("[1]", "one JSON object"),
        ({"a": 0}, "ZeroDivisionError"),
        ({"a": -1}, "SystemExit"),
    ],
)
def test_a_tools_error_goes_back_to_the_model(model, arguments, words):
    def invert(a: int):
        if a < 0:
            raise SystemExit(3)
        return 1 / a

    model.script(calls(invert=arguments), "sorry")
    finished = run(step("invert"), invert=invert).check()
    assert words in model.received[1].results[0]
    assert words in finished.steps["a"].tool_calls[0].error


def test_the_calls_of_one_turn_run_side_by_side(model):
    together = threading.Barrier(5)

    def meet(n: int):
        together.wait(30)
        return n

    model.script(calls(*[("meet", {"n": n}) for n in range(5)]), "done")
    run(step("meet"), meet=meet).check()
    assert model.received[1].results == list("01234")


def test_turns_calls_and_results_are_bounded(model):
    ran = []

    def big():
        ran.append(1)
        return f"start{'x' * 500_000}end"

    model.script(calls(*[("big", {})] * 33), calls(big={}))
    assert "Raise `max_turns`" in run(step("big", "max_turns: 2"), big=big).error
    first, *_, extra = model.received[1].results
    assert len(first) < 50_100
    assert first.startswith("start")
    assert first.endswith("end")
    assert "450,008 characters left out" in first
    assert (len(ran), "32 calls at most" in extra) == (32, True)


def test_a_call_is_forced_only_once(model):
    model.script(calls(f={}), "done")
    run(step("f", "params: {tool_choice: required}"), f=lambda: 1).check()
    assert [asked.body.get("tool_choice") for asked in model.received] == ["required", None]


def test_the_calls_of_a_truncated_reply_never_run(any_model):
    ran = []
    any_model.script(calls(f={}, how="truncated"))
    assert "cut off" in run(step("f"), f=lambda: ran.append(1)).error
    assert not ran


async def test_geminis_three_quirks(model):
    """It ends with `stop`, gives two calls one index and no id, and wants its signature back."""
    signature = {"google": {"thought_signature": "sig"}}

    def part(a, **extra):
        function = {"name": "add", "arguments": json.dumps({"a": a})}
        call = {"index": 0, "id": "", "type": "function", "function": function, **extra}
        return {"choices": [{"index": 0, "delta": {"tool_calls": [call]}}]}

    events = [part(1, extra_content=signature), part(2), {"choices": [{"finish_reason": "stop"}]}]
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    agentic_nb.tool(add)
    model.script(Raw(200, stream, {"Content-Type": "text/event-stream"}), "done")
    finished, _ = watched(step("add"))
    await finished.execute()
    _, reply, *results = model.received[1].turns
    assert reply["tool_calls"][0]["extra_content"] == signature
    assert [result["content"] for result in results] == ["2", "3"]
    ids = [call["id"] for call in reply["tool_calls"]]
    assert [result["tool_call_id"] for result in results] == ids
    assert len(set(filter(None, ids))) == 2


@pytest.mark.parametrize("first_api", ["chat", "responses", "messages"])
def test_a_loop_moves_to_a_fallback_and_repeats_no_tool(any_model, other_server, first_api):
    write("agentic.toml", server_entry("first", other_server.address, api=first_api))
    other_server.script(calls(add={"a": 1}), error(402))
    finished = run(f"model: [first:x, tier1]\n{step('add')}", add=add).check()
    [request] = any_model.received
    assert (request.results, len(finished.steps["a"].tool_calls)) == (["2"], 1)
    assert "opaque" not in json.dumps(request.body)
    assert '"add"' in json.dumps(request.turns)


def test_a_budget_holds_through_a_loop(model):
    def respond(request):
        reply = calls(add={"a": 1})
        reply.read = len(json.dumps(request.body))
        return reply

    model.respond = respond
    more = "max_turns: 99, params: {max_tokens: 10}"
    finished = run(f"budget: {{tokens: 20000}}\n{step('add', more)}", add=add)
    assert "budget" in finished.error
    assert 10_000 < finished.usage.tokens <= 20_000


def test_a_timeout_cancels_the_tools(model):
    cancelled = []

    async def slow():
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(1)

    model.respond = lambda request: calls(("slow", {}), ("slow", {}))
    assert "Timed out" in run(step("slow", "timeout: 1"), slow=slow).error
    assert cancelled == [1, 1]


def test_a_tool_step_takes_any_object_and_keeps_the_traceback():
    def size(frame: pd.DataFrame, by: int):
        return {"n": len(frame) / by}

    text = "inputs: {x: any, by: any}\nsteps: [{name: a, tool: size, outputs: {n: number}, "
    text += "inputs: {frame: '${inputs.x}', by: '${inputs.by}'}}]"
    frame = pd.DataFrame({"a": [1, 2]})
    assert run(text, {"x": frame, "by": "2"}, size=size).steps["a"].outputs == {"n": 1}
    assert "len(frame) / by" in run(text, {"x": frame, "by": 0}, size=size).steps["a"].traceback
    assert "only JSON" in refusal(f"model: placeholder\n{step('size')}", size=size)


def test_tools_by_other_names(model):
    class Shop:
        def price(self, item: str):
            return len(item)

    renamed = agentic_nb.tool(name="plus")(lambda a: a + 1)
    model.script(Stopped("complete", "done"))
    text = step("plus, shop.price, 'math:isclose', twice")
    run(text, shop=Shop(), twice=functools.partial(add, b=2)).check()
    assert list(model.received[0].tools) == ["plus", "shop_price", "math_isclose", "twice"]
    assert renamed(1) == use("plus", a=1) == 2


def test_the_users_function_wins_over_a_built_in_but_a_variable_does_not():
    text = "steps: [{name: a, tool: json_load, inputs: {text: '1'}}]"
    assert run(text, json_load=lambda text: "mine").steps["a"].result == "mine"
    assert run(text, json_load="a variable").steps["a"].result == 1


def test_a_package_adds_a_tool_which_loading_does_not_import(tmp_path, monkeypatch):
    write("site/acme-1.dist-info/METADATA", "Name: acme\nVersion: 1")
    write("site/acme-1.dist-info/entry_points.txt", "[agentic_nb.tools]\nshout = acme_tools:shout")
    write("site/acme_tools.py", "open('imported', 'w').close()\ndef shout(s): return s.upper()")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setattr(registry, "entry_points", registry.entry_points.__wrapped__)
    load("steps: [{name: a, tool: shout}]")
    assert not (tmp_path / "imported").exists()
    assert try_tool("shout", s="a").result == "A"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("tool: file_raed", 'Did you mean "file_read"?'),
        ("prompt: Hi, tools: [grep, nothing_like_it]", "there is none"),
        ("tool: [grep]", "one tool's name"),
        ("prompt: Hi, max_turns: 3", "without `tools`"),
        ("prompt: Hi, unattended: true", "doesn't apply"),
        ("agent: tier0_praser", 'Did you mean "tier0_parser"?'),
        ("agent: tier0_parser, prompt: Hi", "no use for it"),
        ("tool: shell, inputs: {command: 'echo ${1} | wc'}", "no shell reads it"),
    ],
)
def test_mistakes_are_load_errors(keys, words):
    [problem] = problems(f"steps: [{{name: a, {keys}}}]")
    assert words in str(problem)


@pytest.mark.parametrize(("inputs", "words"), [("{pth: a}", '"path"?'), ("{}", 'no "path"')])
def test_a_tool_steps_argument_names_are_checked_before_the_run(inputs, words):
    assert words in refusal(f"steps: [{{name: a, tool: file_read, inputs: {inputs}}}]")


def test_field_defaults_and_generators(model):
    def count(to: int = pydantic.Field(3, description="The end.")):
        yield from range(to)

    model.script(calls(count={}), "done")
    run(step("count"), count=count).check()
    assert "The end." in str(model.received[0].tools)
    assert model.received[1].results == ["[0, 1, 2]"]


@pytest.mark.parametrize(
    ("table", "label"),
    [
        (pd.DataFrame({"revenue": [5, 7]}, index=[2023, 2031]), "2023"),
        (pd.Series([10, 10, 25]).value_counts(), "25"),
        (pd.DataFrame({"city": ["Oslo"]}).groupby("city").agg({"city": "count"}), "Oslo"),
    ],
)
def test_a_table_reaches_the_model_with_its_labels(model, table, label):
    model.script(calls(f={}), "done")
    run(step("f"), f=lambda: table).check()
    assert label in model.received[1].results[0]
