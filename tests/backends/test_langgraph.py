"""`to_langgraph`, and graphs and runnables as steps."""

import asyncio
import gc
import threading
import time
import uuid
from collections import Counter
from typing import TypedDict

import pandas as pd
import pytest
from langchain_core.prompts import PromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

import agentic_nb
from tests.support.model_server import calls as tool_calls
from tests.support.workflows import load, refusal, run, until

GATED = """
inputs: {topic: {type: string, default: tea}}
steps:
  - {name: draft, python: count, inputs: {name: draft, value: "On ${inputs.topic}"}}
  - {name: flaky, python: count, inputs: {name: flaky}, on_error: continue}
  - {name: long, python: count, inputs: {name: long, value: "${'x' * 30000}"}, depends_on: flaky}
  - {name: gate, approval: Send?, editable: true, inputs: {text: "${steps.draft.result}"}}
  - name: send
    python: count
    inputs: {name: send, value: ["${steps.gate.outputs.text}", "${steps.long.result | length}"]}
outputs: {sent: "${steps.send.result}"}
"""
ONCE_EACH = dict.fromkeys(["draft", "flaky", "long", "send"], 1)


class Counting(Counter):
    """Its content is no part of a function's fingerprint, which a global counter's would be."""

    def __reduce_ex__(self, protocol):
        return Counting, ()

    def function(self):
        def count(name, value=None):
            self[name] += 1
            if name == "flaky":
                raise OSError("after its side effect")
            return value

        return count


@pytest.fixture
def calls():
    return Counting()


@pytest.fixture
def thread():
    return {"configurable": {"thread_id": uuid.uuid4().hex}}


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def saver(request):
    if request.param == "memory":
        yield InMemorySaver()
    elif request.param == "sqlite":
        with SqliteSaver.from_conn_string("checkpoints.db") as opened:
            yield opened
    elif url := request.config.getoption("--postgres"):
        from langgraph.checkpoint.postgres import PostgresSaver

        with PostgresSaver.from_conn_string(url) as opened:
            opened.setup()
            yield opened
    else:
        pytest.skip("needs --postgres URL")


def asked(state):
    (pending,) = state["__interrupt__"]
    return pending.value


def test_a_gate_is_an_interrupt_and_the_checkpoint_alone_carries_the_run(saver, calls, thread):
    def graph():
        return load(GATED, count=calls.function()).to_langgraph(saver)

    paused = graph().invoke({"topic": "jam"}, thread)
    expected = {
        "gate": "gate",
        "question": "Send?",
        "content": {"text": "On jam"},
        "editable": True,
    }
    assert (asked(paused), paused["status"], "send" in calls) == (expected, "waiting", False)
    for bad in ("yes", {"approved": True, "edits": {"nope": 1}}):
        assert asked(graph().invoke(Command(resume=bad), thread))["problem"]
    answer = {"approved": True, "edits": {"text": "On jelly"}}
    done = graph().invoke(Command(resume=answer), thread)
    assert (done["status"], done["outputs"]) == ("succeeded", {"sent": ["On jelly", 30000]})
    assert (calls, graph().get_state(thread).values) == (ONCE_EACH, done)

    again = graph().invoke({}, thread)
    assert (asked(again)["content"], again["run"] != done["run"]) == ({"text": "On tea"}, True)
    with pytest.raises(agentic_nb.RunFailed, match="rejected"):
        graph().invoke(Command(resume=False), thread)
    assert calls["send"] == 1


async def test_a_join_is_one_visit_of_one_node():
    text = """
    steps:
      - {name: a, python: echo}
      - {name: b, python: echo, depends_on: a}
      - {name: c, python: echo, depends_on: b}
      - {name: join, python: echo, depends_on: [a, c]}
    """
    visits = [next(iter(update)) async for update in load(text).to_langgraph().astream({})]
    assert visits == ["(begin)", "a", "b", "c", "join", "(end)"]


async def test_a_result_that_cannot_be_stored_is_not_made_again(calls, thread):
    def train(table):
        calls["train"] += 1
        return SimpleModel(len(table))

    text = """
    inputs: {table: table}
    steps:
      - {name: train, python: train, inputs: {table: "${inputs.table}"}}
      - {name: gates, approval: "Use ${item}?", for_each: [1, 2], depends_on: train}
      - {name: last, approval: Sure?, depends_on: gates}
    outputs: {rows: "${steps.train.result.rows}"}
    """
    inputs = {"table": pd.DataFrame({"a": [1, 2, 3]})}
    graph = load(text, train=train).to_langgraph(InMemorySaver(), inputs=inputs)
    state, gates = await graph.ainvoke({}, thread), []
    while "__interrupt__" in state:
        gates.append(asked(state)["gate"])
        state = await graph.ainvoke(Command(resume=True), thread)
    assert (sorted(gates), calls) == (["gates[0]", "gates[1]", "last"], {"train": 1})
    assert state["outputs"] == {"rows": 3}


class SimpleModel:
    def __init__(self, rows):
        self.rows = rows


def test_a_tool_calls_approval_repeats_no_turn_and_no_tool(model, calls, thread):
    @agentic_nb.tool
    def look():
        calls["look"] += 1

    @agentic_nb.tool(requires_approval=True)
    def refund():
        calls["refund"] += 1

    model.script(tool_calls(("look", {})), tool_calls(("refund", {})), "Done.")
    text = "steps: [{name: a, prompt: Help, tools: [look, refund]}]"
    graph = load(text, look=look, refund=refund).to_langgraph(InMemorySaver())
    assert "refund" in asked(graph.invoke({}, thread))["question"]
    assert graph.invoke(Command(resume=True), thread)["status"] == "succeeded"
    assert (calls, len(model.received)) == ({"look": 1, "refund": 1}, 3)


def test_after_a_failure_or_a_breakpoint_it_goes_on_from_the_checkpoint(calls, thread):
    def once_bad(name):
        calls[name] += 1
        return 1 / (name != "c" or calls["c"] > 1)

    steps = [{"name": n, "python": "f", "inputs": {"name": n}} for n in "abc"]
    steps[1]["depends_on"], steps[2]["depends_on"] = "a", "b"
    graph = load({"steps": steps}, f=once_bad).to_langgraph(InMemorySaver())
    assert graph.invoke({}, thread, interrupt_before=["b"])["steps"] == {"a": "succeeded"}
    with pytest.raises(agentic_nb.RunFailed, match="ZeroDivisionError"):
        graph.invoke(None, thread)
    assert graph.invoke(None, thread)["status"] == "succeeded"
    assert calls == {"a": 1, "b": 1, "c": 2}


async def test_an_invocation_that_is_broken_off_leaves_no_task():
    before = asyncio.all_tasks()
    graph = load("steps: [{name: a, python: echo}]").to_langgraph()
    await graph.ainvoke({}, interrupt_after=["a"])
    await until(lambda: gc.collect() < 0 or asyncio.all_tasks() == before)


def test_a_secret_given_to_the_graph_is_in_no_checkpoint(thread):
    text = """
    inputs: {token: {type: string, secret: true}}
    steps:
      - {name: a, python: echo, inputs: {value: "${inputs.token}"}}
      - {name: g, approval: Go?, inputs: {it: "${steps.a.result}"}}
    outputs: {length: "${steps.a.result | length}", it: "${steps.a.result}"}
    """
    saver = InMemorySaver()
    graph = load(text).to_langgraph(saver, inputs={"token": "hunter-two"})
    graph.invoke({}, thread)
    outputs = graph.invoke(Command(resume=True), thread)["outputs"]
    assert outputs == {"length": 10, "it": "[redacted]"}
    assert "hunter-two" not in str((saver.storage, saver.writes, saver.blobs))


class Topic(TypedDict, total=False):
    topic: str
    outputs: dict


def test_as_a_part_of_the_users_own_graph(calls, thread):
    builder = StateGraph(Topic)
    builder.add_node("ours", load(GATED, count=calls.function()).to_langgraph())
    outer = builder.add_edge(START, "ours").compile(InMemorySaver())
    assert asked(outer.invoke({"topic": "jam"}, thread))["gate"] == "gate"
    assert outer.invoke(Command(resume=True), thread)["outputs"] == {"sent": ["On jam", 30000]}
    assert calls == ONCE_EACH


def own_graph(node, checkpointer=None):
    return StateGraph(Topic).add_node("n", node).add_edge(START, "n").compile(checkpointer)


def test_graphs_and_runnables_are_steps():
    text = """
    steps:
      - {name: g, python: graph, for_each: [a, b], inputs: {topic: "${item}"}}
      - {name: p, python: template, inputs: {x: "${steps.g.outputs.topic[1]}", y: 2}}
      - {name: r, python: upper, inputs: {input: "${steps.p.outputs.text}"}}
    outputs: {it: "${steps.r.result}"}
    """
    with SqliteSaver.from_conn_string(":memory:") as saver:
        workflow = load(
            text,
            graph=own_graph(lambda state: {"topic": state["topic"] * 2}, saver),
            template=PromptTemplate.from_template("{x} and {y}"),
            upper=RunnableLambda(str.upper),
        )
        assert workflow.run().outputs == {"it": "BB AND 2"}
        assert workflow.to_langgraph(InMemorySaver()).invoke(
            {}, {"configurable": {"thread_id": "t"}}
        )["outputs"] == {"it": "BB AND 2"}


def test_a_resume_reuses_a_graphs_result_until_a_node_is_edited():
    text = "name: w\nsteps: [{name: g, python: graph, inputs: {topic: a}}]"

    def graph(suffix):
        return own_graph(lambda state: {"topic": f"{time.time_ns()}{suffix}"})

    first = run(text, graph=graph("!"))
    same, edited = (load(text, graph=graph(s)).run(resume=first.id).steps["g"] for s in "!?")
    assert (same.result, edited.result["topic"][-1]) == (first.steps["g"].result, "?")


def test_a_resume_sees_an_edited_prompt_beside_a_client():
    text = "name: w\nsteps: [{name: c, python: chain, inputs: {x: a}}]"
    model = RunnableLambda(lambda prompt: prompt.text)
    model.client = threading.Lock()
    first = run(text, chain=PromptTemplate.from_template("Old {x}") | model)
    edited = load(text, chain=PromptTemplate.from_template("New {x}") | model)
    assert edited.run(resume=first.id).steps["c"].result == "New a"


def test_a_graph_cannot_go_to_a_process():
    text = "steps: [{name: g, python: graph, run_in: process}]"
    assert "builds the graph" in refusal(text, graph=own_graph(lambda state: {}))


def test_a_graph_that_interrupts_is_no_success():
    graph = own_graph(lambda state: interrupt("?"), InMemorySaver())
    step = run("steps: [{name: g, python: graph, inputs: {topic: a}}]", graph=graph).steps["g"]
    assert "stopped at an interrupt" in step.error
