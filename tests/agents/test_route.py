import asyncio
import json
import logging
import random

import pytest

import agentic_nb
from agentic_nb.agents import escalation
from agentic_nb.agents.keywords import Matcher
from agentic_nb.views.wire import Look
from tests.support.commands import in_process
from tests.support.model_server import error
from tests.support.workflows import (
    load,
    next_gate,
    problems,
    recorded,
    replayed,
    run,
    start,
    until,
    watched,
    write,
)

GATED = """
inputs: {text: string}
steps: [{name: ok, approval: Go?, inputs: {text: "${inputs.text}"}}]
outputs: {text: "${steps.ok.outputs.text}"}
"""


@pytest.fixture(autouse=True)
def team():
    @agentic_nb.agent
    def broken(text: str):
        raise ValueError("out of order")

    @agentic_nb.agent
    async def slow(text: str):
        await asyncio.Event().wait()


def route(*subtasks, more=""):
    return f"steps: [{{name: team, route: Do it., subtasks: [{', '.join(subtasks)}], {more}}}]"


def plan(*entries):
    keys = ("name", "agent", "task", "depends_on")
    return {"subtasks": [dict(zip(keys, entry, strict=False)) for entry in entries]}


def rows(finished):
    return {
        row["name"]: (row["status"], row["tried"])
        for row in finished.steps["team"].outputs["subtasks"]
    }


def test_subtasks_run_side_by_side_and_pass_results_on():
    both = asyncio.Barrier(2)

    @agentic_nb.agent
    async def meet(text: str):
        await both.wait()
        return text

    finished = run(
        route(
            "{name: c, agent: join, task: x, depends_on: [a, b]}",
            "{name: a, agent: meet, task: '${1 + 1}'}",
            "{name: b, agent: meet, task: B}",
            more="timeout: 20",
        ),
        join=lambda a, b: a + b,
    )
    outputs = finished.steps["team"].outputs
    assert (outputs["outcome"], outputs["results"]) == (
        "completed",
        {"a": "2", "b": "B", "c": "2B"},
    )


def test_one_failure_cancels_no_other_and_is_handed_off(caplog):
    taken = []
    finished = run(
        route(
            "{name: a, agent: broken, fallback: slow, timeout: 0.05, task: first}",
            "{name: b, agent: echo, task: second}",
            "{name: c, agent: echo, task: third, depends_on: a, fallback: summary}",
            more="escalate: sink",
        ),
        sink=taken.append,
    )
    assert (finished.status, finished.steps["team"].outputs["outcome"]) == ("succeeded", "partial")
    assert rows(finished) == {
        "a": ("failed", ["broken", "slow"]),
        "b": ("succeeded", ["echo"]),
        "c": ("skipped", []),
    }
    [handoff] = taken
    assert (handoff.path, handoff.kind, handoff.task) == ("team/a", "error", "first")
    assert handoff.errors == {
        "broken": "ValueError: out of order",
        "slow": "Timed out after 0.05 s.",
    }
    assert handoff.partial_results == {"b": {"text": "second"}}
    assert "resume" in handoff.next_action
    assert agentic_nb.get_run(finished.id).handoffs == finished.handoffs == taken
    assert "needs a person" in finished._repr_html_()
    assert [r.levelno for r in caplog.records if "team/a" in r.message] == [logging.WARNING]


def test_a_fallback_stands_in_only_when_needed():
    finished = run(
        route(
            "{name: a, agent: broken, task: x}",
            "{name: b, agent: summary, task: y, depends_on: a}",
            more="fallback: [echo, slow]",
        )
    )
    assert rows(finished) == {
        "a": ("succeeded", ["broken", "echo"]),
        "b": ("succeeded", ["summary"]),
    }
    assert '"text": "x"' in finished.steps["team"].outputs["results"]["b"]["summary"]
    assert finished.handoffs == []


@pytest.mark.parametrize("fault", ["raises", "exits", "hangs"])
def test_a_sinks_fault_never_hides_the_failure(fault, monkeypatch):
    monkeypatch.setattr(escalation, "SINK_SECONDS", 0.05)

    async def sink(handoff):
        if fault != "hangs":
            raise (OSError if fault == "raises" else SystemExit)("pager is down")
        await asyncio.Event().wait()

    agentic_nb.use_escalation_sink(sink)
    finished = run(route("{agent: broken, task: x}"))
    assert (finished.status, finished.steps["team"].outputs["outcome"]) == ("failed", "failed")
    assert "out of order" in finished.error
    assert (len(finished.handoffs), len(finished.state.sink_errors)) == (1, 1)
    assert agentic_nb.get_run(finished.id).steps["team"].outputs["outcome"] == "failed"


def test_a_model_plans_and_its_words_stay_data(model):
    words = "${inputs.key} {{ x }} {% for %}"
    model.script(plan(("say", "echo", words), ("check", "reviewer", "Check it.", ["say"])), "Fine.")
    finished = run(
        """
        inputs: {key: {secret: true}, size: {default: 50}}
        steps:
          - name: team
            route: Greet.
            agents: [echo, reviewer]
            inputs: {tone: dry}
            params: {max_tokens: "${inputs.size}"}
        """,
        {"key": "hunter2-hunter2"},
    )
    planning, reviewing = model.received
    assert "echo: Repeats a text as it is." in planning.prompt
    assert (planning.max_tokens, reviewing.max_tokens) == (50, 50)
    assert reviewing.prompt.startswith("Check it.\n\n<tone>\ndry\n</tone>\n\n<say>")
    assert finished.steps["team"].outputs["results"]["say"]["text"].startswith(words)
    assert finished.steps["team"].usage.calls == 2


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (plan(("a", "shell", "x")), "not among its agents"),
        (plan(("a", "echo", "x", ["b"]), ("b", "echo", "x", ["a"])), "wait for each other"),
        (plan(("a", "echo", "x", ["z"])), "which is none"),
        (plan(("a", "echo", "x"), ("a", "echo", "y")), "its own name"),
        (plan(("../a", "echo", "x")), "no slash"),
        (plan(*((n, "echo", "x") for n in "abcd")), "max_subtasks"),
        (
            plan(("a", "echo", "x"), ("b", "echo", "x", ["a"]), ("c", "echo", "x", ["b"])),
            "max_depth",
        ),
        (plan(), "has 0 subtasks"),
        ({"subtasks": [{"name": "a", "agent": "echo", "task": "x", "inputs": {}}]}, "inputs"),
    ],
)
def test_a_bad_plan_is_sent_back_and_never_run(bad, words, model):
    text = "steps: [{name: team, route: x, agents: [echo], max_subtasks: 3, max_depth: 2}]"
    model.script(bad, plan(("good", "echo", "x")), bad, bad, bad)
    assert list(rows(run(text))) == ["good"]
    assert words in model.received[1].turns[-1]["content"]
    failed = run(text)
    assert (failed.status, list(failed.state.by_path)) == ("failed", ["team"])


def test_a_planner_gives_a_typed_agent_json(model):
    def add(a: int, b: int):
        return a + b

    model.script(plan(("sum", "add", '{"a": 1, "b": 2}')))
    finished = run("steps: [{name: team, route: x, agents: [add]}]", add=add)
    assert "JSON object with: a, b" in model.prompts()[0]
    assert finished.steps["team"].outputs["results"] == {"sum": 3}


def test_keywords_plan_without_a_model(setenv):
    setenv(AGENTIC_NO_LLM="1")
    goal = "Design the schema and implement salt and pepper, then write tests and review it."
    finished = run(
        f"steps: [{{name: team, route: '{goal}', agents: [tester, coder, reviewer, architect]}}]"
    )
    subtasks = finished.steps["team"].outputs["subtasks"]
    assert [(s["agent"], s["task"], s["depends_on"]) for s in subtasks] == [
        ("architect", "Design the schema", []),
        ("coder", "implement salt and pepper", []),
        ("tester", "write tests", ["architect", "coder"]),
        ("reviewer", "review it.", ["architect", "coder"]),
    ]
    assert finished.placeholder


def test_keywords_keep_to_the_bounds_and_lose_no_word():
    chance, matcher = random.Random(8), Matcher({"tester": "", "coder": "fixes bugs"})
    for _ in range(200):
        words = chance.choices(
            ["test", "fix", "tea", "and", "then", "bugs."], k=chance.randint(1, 30)
        )
        subtasks = matcher.split(" ".join(words), 4, 2)
        kept = " ".join(s["task"] for s in subtasks)
        assert len({s["name"] for s in subtasks}) == len(subtasks) <= 4
        assert len({tuple(s["depends_on"]) for s in subtasks}) <= 2
        assert all(kept.count(word) == words.count(word) for word in ("test", "fix", "tea"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("steps: [{name: a, route: x}]", "no agents"),
        (route("{agent: ecko, task: x}"), 'Did you mean "echo"?'),
        (route("{agent: echo, prompt: x}"), 'Did you mean "task"?'),
        (route("{agent: echo, task: x, depends_on: echo}"), "wait for each other"),
        (route("{agent: echo, task: '${steps.z.result}'}"), "no such step"),
        (route("{agent: echo, task: x}", more="escalate: nobody"), "not defined"),
        (
            route("{agent: echo, task: x}") + "\noutputs: {o: '${steps.team.outputs.outcom}'}",
            "outcome",
        ),
    ],
)
def test_load_errors(text, words):
    assert words in str(problems(text)[0])


def test_computed_subtasks_keep_to_the_listed_agents():
    text = """{inputs: {s: any},
        steps: [{name: team, route: x, agents: [echo, summary], subtasks: '${inputs.s}'}]}"""
    assert list(rows(run(text, {"s": ["Summarize this.", "Repeat this."]}))) == ["summary", "echo"]
    assert "not among its agents" in run(text, {"s": [{"agent": "os:system", "task": "x"}]}).error


def test_a_replay_has_the_same_routing_and_calls_no_sink(model):
    model.script(plan(("a", "coder", "x"), ("b", "tester", "y", ["a"])), error(400), error(400))
    taken = []
    text = "steps: [{name: team, route: x, agents: [coder, tester], fallback: planner}]"
    agentic_nb.use_escalation_sink(taken.append)
    first = recorded(text)
    again = replayed(text)
    assert rows(first) == rows(again) == rows(agentic_nb.read_runs("r.json")[0])
    assert (len(model.received), len(taken), len(again.handoffs)) == (3, 1, 1)


def test_a_resume_keeps_the_plan_and_what_was_done(model):
    model.script(
        plan(("a", "coder", "x"), ("b", "tester", "y", ["a"])), "code", error(400), "tests"
    )
    workflow = load("steps: [{name: team, route: x, agents: [coder, tester]}]")
    again = workflow.run(resume=workflow.run().id)
    assert again.steps["team"].outputs["results"] == {"a": "code", "b": "tests"}


def test_a_budget_covers_the_subtasks_and_no_fallback_hides_its_end(model):
    finished = run(
        "budget: {calls: 1}\n"
        + route("{agent: coder, task: x}", "{agent: tester, task: y}", more="fallback: echo")
    )
    assert (finished.status, len(model.received)) == ("failed", 1)
    assert "budget" in finished.error


async def test_a_rejection_is_not_routed_around():
    write("workflows/gated.yaml", GATED)
    started = start(route("{agent: gated, task: x, fallback: echo}", "{agent: summary, task: y}"))
    started.reject((await next_gate(started)).path)
    await started.task
    assert (started.status, started.state.by_path["team/gated (echo)"].status) == (
        "rejected",
        "skipped",
    )


def test_a_gate_in_a_planned_subtask_is_answered_later(model):
    write("workflows/gated.yaml", GATED)
    write("flow.yaml", "steps: [{name: team, route: x, agents: [gated]}]")
    model.script(plan(("ask", "gated", "hi")))
    assert in_process("run flow.yaml").returncode == 3
    assert in_process("approve flow team/ask/ok").returncode == 0
    ended = json.loads(in_process("resume flow --json").stdout)
    assert ended["steps"]["team"]["outputs"]["results"] == {"ask": {"text": "hi"}}


def test_a_planners_words_reach_no_shell_unseen(model, setenv):
    setenv(AGENTIC_SHELL_ALLOWED_COMMANDS="echo")
    write(
        "workflows/sh.yaml",
        "{inputs: {c: string}, steps: [{name: t, tool: shell, inputs: {command: '${inputs.c}'}}]}",
    )
    model.script(plan(("a", "sh", "echo hi")))
    assert run("steps: [{name: team, route: x, agents: [sh]}]").status == "waiting"
    assert run(route("{agent: sh, task: echo hi}")).status == "succeeded"


async def test_subtasks_reach_the_canvas_as_they_are_made(model):
    model.script(plan(("a", "slow", "x"), ("b", "echo", "y", ["a"])))
    prepared, feed = watched("steps: [{name: team, route: x, agents: [slow, echo]}]")
    assert not feed.update().steps[0].starts_open
    task = asyncio.create_task(prepared.execute())
    await until(lambda: prepared.subject.step("team/a").started)
    assert feed.update().steps[0].starts_open
    feed.look(Look(type="look", opened={"team": 0}))
    update = feed.update()
    assert {s.path: s.status for s in update.steps} == {
        "team": "running",
        "team/a": "running",
        "team/b": "pending",
    }
    assert [(e.source, e.target) for e in update.layout.boxes[0].inner.edges] == [
        ("team/a", "team/b")
    ]
    prepared.cancel()
    await task
    assert (prepared.status, prepared.handoffs) == ("cancelled", [])


def test_each_item_has_its_own_plan_and_no_secret_is_kept():
    finished = run(
        """
        inputs: {key: {secret: true}}
        steps:
          - name: team
            for_each: [echo, broken]
            on_error: continue
            route: x
            agents: [echo, broken]
            subtasks: [{agent: "${item}", task: "Use ${inputs.key}"}]
        outputs: {all: "${steps.team.best_effort.outcome}", good: "${steps.team.outputs.outcome}"}
        """,
        {"key": "hunter2-hunter2"},
    )
    assert finished.outputs == {"all": ["completed", "failed"], "good": ["completed", None]}
    stored = agentic_nb.get_run(finished.id)
    assert "hunter2" not in repr((stored.history(), stored.handoffs))
    assert [handoff.path for handoff in stored.handoffs] == ["team[1]/broken"]
