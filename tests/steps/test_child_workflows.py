import asyncio

import pytest

import agentic_nb
from tests.support.workflows import load, problems, run, start, until, write

DOUBLE = """
inputs: {n: integer}
steps: [{name: twice, python: echo, inputs: {value: ${inputs.n * 2}}}]
outputs: {n: ${steps.twice.result}}
"""
EACH = """
    steps: [{name: kid, workflow: child, for_each: [1, "2"], inputs: {n: ${item}}}]
    outputs: {all: ${steps.kid.outputs.n}}
"""


def test_a_child_for_each_item_and_edits_to_its_file_take_effect():
    write("workflows/child.yaml", DOUBLE)
    workflow = load(EACH)
    assert workflow.run().outputs == {"all": [2, 4]}
    write("workflows/child.yaml", DOUBLE.replace("* 2", "* 3"))
    assert workflow.run().outputs == {"all": [3, 6]}


def test_a_childs_failure_names_the_step_and_keeps_the_traceback():
    write("workflows/child.yaml", DOUBLE.replace("echo", "fail"))
    step = run(EACH).steps["kid"]
    assert 'Step "twice" failed. ValueError' in step.error
    assert "raise ValueError" in step.traceback


def test_a_childs_errors_come_with_its_parents():
    write("workflows/child.yaml", DOUBLE.replace("inputs.n", "inputs.m"))
    assert [p.source for p in problems(EACH + "    nme: x")] == ["child.yaml", "workflow"]
    write("workflows/child.yaml", DOUBLE)
    assert "no such output" in problems(EACH.replace("outputs.n", "outputs.m"))[0].message


def test_workflows_cannot_run_each_other_in_a_circle():
    write("workflows/a.yaml", "steps: [{name: x, workflow: b}]")
    write("workflows/b.yaml", "steps: [{name: x, workflow: a}]")
    assert "a → b → a" in problems("steps: [{name: x, workflow: a}]")[0].message


async def test_a_childs_gate_goes_by_its_path():
    write("workflows/child.yaml", "steps: [{name: gate, approval: Go?}]")
    text = "steps: [{name: kid, workflow: child}]"
    assert "AGENTIC_APPROVE=kid/gate" in (await load(text).arun(check=False)).error
    assert (await load(text).arun(approve="kid/gate")).status == "succeeded"
    going = start(text)
    await until(lambda: going.steps["kid"].status == "waiting")
    going.reject("kid/gate")
    assert (await going.wait(check=False)).status == "rejected"


async def test_a_timeout_reaches_into_the_child():
    write("workflows/child.yaml", "steps: [{name: a, python: forever}, {name: b, approval: Go?}]")
    going = await start("steps: [{name: kid, workflow: child, timeout: 20ms, retry: 1}]").wait(
        False
    )
    assert going.steps["kid"].error == "Timed out after 0.02 s."
    assert going.state.by_path["kid/a"].status == "cancelled"
    assert not going.state.gates


async def test_a_child_holds_a_slot_while_it_works_but_not_while_it_waits():
    running, peak, finished = 0, 0, 0

    async def work():
        nonlocal running, peak, finished
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.002)
        running, finished = running - 1, finished + 1

    write(
        "workflows/child.yaml",
        """
        steps:
          - {name: before, python: work}
          - {name: gate, approval: Go?, depends_on: before}
          - {name: after, python: work, depends_on: gate}
        """,
    )
    text = """
        max_concurrency: 1
        steps:
          - {name: a, workflow: child}
          - {name: b, workflow: child}
          - {name: c, python: work, for_each: ${range(20)}, concurrency: 1}
    """
    going = start(text, work=work)
    await until(lambda: len(going.state.gates) == 2 and finished > 2)
    going.approve("a/gate")
    going.approve("b/gate")
    await going.wait()
    assert (peak, finished) == (1, 24)


def test_the_users_folder_comes_before_the_shipped_one():
    assert "each" in agentic_nb.load("summarize").graph
    write("workflows/summarize.yml", "steps: [{name: mine, prompt: x}]")
    assert list(agentic_nb.load("summarize").graph) == ["mine"]
    with pytest.raises(agentic_nb.WorkflowError, match="No such file"):
        agentic_nb.load("elsewhere.yaml")


@pytest.mark.parametrize(
    ("name", "inputs"), [("summarize", {"documents": ["a", "b"]}), ("refine", {"brief": "a"})]
)
def test_shipped_workflows_run(name, inputs, monkeypatch):
    monkeypatch.setenv("AGENTIC_NO_LLM", "1")
    assert "[placeholder]" in str(agentic_nb.load(name).run(inputs).outputs)
