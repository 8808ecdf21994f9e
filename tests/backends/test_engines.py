"""`--engine`, `list engines` and `compare-engines`."""

import asyncio
import json
import random
from collections import Counter
from types import SimpleNamespace

import pytest

import agentic_nb
from agentic_nb.runtime import engines
from tests.support.commands import in_process
from tests.support.kernels import Kernel
from tests.support.workflows import ROOT, load, statuses, until, write

DIAMOND = """
steps:
  - {name: a, prompt: Hi}
  - {name: b, python: "sides:slow", depends_on: a, observers: "sides:note"}
  - {name: c, tool: file_write, unattended: true, inputs: {path: out.txt, content: x}}
  - {name: d, approval: Go?, depends_on: [b, c]}
outputs: {said: "${steps.a.result}"}
"""
SIDES = """
import time
def slow():
    time.sleep(0.05)
    note("slow")
def note(event):
    with open("calls", "a") as file:
        print(getattr(event, "run", event), file=file)
"""


def ending(run):
    steps = {n: (s.status, s.result, s.error, s.reason, s.exhausted) for n, s in run.steps.items()}
    return run.status, run.outputs, steps


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflows/*.yaml")), ids=lambda path: path.stem)
def test_the_engines_agree_on_each_shipped_workflow(path, setenv):
    setenv(AGENTIC_NO_LLM="1")
    workflow = agentic_nb.load(path.stem)
    declared = workflow.definition.inputs.items()
    given = {n: ["x"] if d.type == "array" else "Order 1001?" for n, d in declared if d.required}
    native = workflow.run(given)
    assert ending(workflow.run(given, engine="langgraph")) == ending(native)
    state = workflow.to_langgraph().invoke({"inputs": given})
    assert (state["outputs"], state["steps"]) == (native.outputs, statuses(native))


def random_workflow(rng):
    steps = []
    for number in range(rng.randint(1, 14)):
        needs = [step["name"] for step in rng.sample(steps, min(len(steps), rng.randint(0, 3)))]
        name, values = f"s{number}", [f"${{steps.{need}.result}}" for need in needs]
        inputs = {"name": name, "values": values, "fails": rng.random() < 0.12}
        step = {"name": name, "python": "work", "inputs": inputs}
        step["on_error"] = rng.choice(["fail", "continue"])
        if needs and rng.random() < 0.3:
            step["when"] = f"${{coalesce(steps.{needs[0]}.result, 0)}} % 2 == 1"
        if rng.random() < 0.3:
            values.append(f"${{steps.{name}.result}}")
            step |= {"loop_until": f"${{steps.{name}.result}} > 6", "loop_max": rng.randint(1, 4)}
        steps.append(step)
    outputs = {"last": f"${{steps.{steps[-1]['name']}.result}}"}
    return {"max_concurrency": rng.randint(1, 4), "steps": steps[::-1], "outputs": outputs}


@pytest.mark.parametrize("seed", range(4))
async def test_the_engines_agree_on_random_graphs(seed):
    rng, calls = random.Random(seed), Counter()

    async def work(name, values, fails):
        calls[name] += 1
        await asyncio.sleep(0)
        return 1 // (not fails) + sum(filter(None, values))

    for _ in range(20):
        workflow = load(random_workflow(rng), work=work)
        calls.clear()
        native = await workflow.arun(check=False)
        once = calls.copy()
        assert ending(await workflow.arun(check=False, engine="langgraph")) == ending(native)
        state = await workflow.to_langgraph(check=False).ainvoke({})
        expected = native.status, native.outputs, statuses(native)
        assert (state["status"], state["outputs"], state["steps"]) == expected
        assert calls == once + once + once


async def test_gates_cancelling_and_odd_names_on_langgraph():
    names = ["a:b|c", "__end__", "(end)", "x%3A", "x:"]
    steps = [{"name": name, "python": "echo"} for name in names]
    steps += [{"name": "gate", "approval": "Go?", "depends_on": names}]
    steps += [{"name": "last", "python": "forever", "depends_on": "gate"}]
    run = load({"steps": steps}).prepare(engine="langgraph")
    run.approvals.attended = True
    task = asyncio.create_task(run.execute())
    await until(lambda: run.waiting)
    run.approve("gate")
    await until(lambda: run.steps["last"].started)
    run.cancel()
    await task
    assert [*statuses(run).values()] == ["succeeded"] * 6 + ["cancelled"]


def test_an_unanswered_gate_waits_and_a_resume_goes_on():
    workflow = load("steps: [{name: g, approval: Go?}, {name: b, python: echo, depends_on: g}]")
    first = workflow.run(check=False, engine="langgraph")
    assert statuses(first) == {"g": "waiting", "b": "pending"}
    first.approve("g")
    assert workflow.run(resume=first.id, engine="langgraph").status == "succeeded"


@pytest.fixture
def plugged(monkeypatch):
    async def lazy(steps):
        """Stops early.

        More."""
        await steps.run(next(iter(steps.needs)))

    async def broken(steps):
        raise OSError("no luck")

    def absent():
        raise ImportError("No module named 'langgraph'")

    loaders = {"lazy": lambda: lazy, "broken": lambda: broken, "langgraph": absent}
    points = {name: SimpleNamespace(load=loader) for name, loader in loaders.items()}
    monkeypatch.setattr(engines, "entry_points", lambda kind: points)


def test_engines_of_other_packages(plugged):
    listed = {
        e["name"]: e["description"] for e in json.loads(in_process("list engines --json").stdout)
    }
    assert (listed["lazy"], ".[langgraph]" in listed["langgraph"]) == ("Stops early.", True)
    workflow = load("steps: [{name: a, python: echo}, {name: b, python: echo}]")
    assert workflow.run(check=False, engine="lazy").error == "Some steps could never start."
    assert workflow.run(check=False, engine="broken").error == "The engine failed: OSError: no luck"
    for name, said in (("lasy", 'Did you mean "lazy"'), ("langgraph", "pip install")):
        with pytest.raises(agentic_nb.WorkflowError, match=said):
            workflow.run(engine=name)


def test_comparing_does_each_thing_once(model, setenv, tmp_path):
    setenv(AGENTIC_FILE_BASE_DIR=str(tmp_path))
    write("sides.py", SIDES)
    done = in_process(f"compare-engines {write('w.yaml', DIAMOND)} --approve d --json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["differs"], len(model.received)) == (0, False, 1)
    assert [each["status"] for each in report["engines"].values()] == ["succeeded"] * 2
    assert report["engines"]["langgraph"]["seconds"] > 0.05
    noted = (tmp_path / "calls").read_text().split()
    assert (noted.count("slow"), set(noted)) == (1, {"slow", report["run"]})
    assert [run.id for run in agentic_nb.runs()] == [report["run"]]


def test_comparing_reports_a_difference(plugged):
    path = write("w.yaml", "steps: [{name: a, assert: true}, {name: b, assert: true}]")
    done = in_process(f"compare-engines {path} --engine lazy")
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "The engines differ.")
    assert 'b.status: "succeeded" → "pending"' in done.stdout


def test_in_a_notebook_the_record_is_the_same(tmp_path):
    kernel = Kernel(tmp_path, "newest")
    try:
        kernel.run("%load_ext agentic_nb\nn = 2\ndef f(n): return n + 1")
        text = (
            "name: w\ninputs: {n: integer}\nsteps: [{name: a, python: f, inputs: {n: ${inputs.n}}}]"
        )
        cells = [
            kernel.run(f"%%workflow --engine {name}\n{text}") for name in engines.engine_names()
        ]
        native, other = ([sorted(shown) for shown in cell.displays] for cell in cells)
        assert (other, cells[1].error) == (native, "")
        assert "application/vnd.agentic-nb.run+json" in other[-1]
        kernel.run("compared = %workflow compare-engines w")
        assert kernel.value("compared.differs, compared.runs['langgraph'].steps['a'].result") == (
            "(False, 3)"
        )
    finally:
        kernel.close()
