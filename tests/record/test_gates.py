"""A recorded decision is data. It never sets anything real going."""

import asyncio
import re
from pathlib import Path

import nbformat
import pandas as pd
import pytest

import agentic_nb
from agentic_nb.commands.outputs import saved_output
from tests.support.commands import in_process
from tests.support.kernels import write_notebook
from tests.support.workflows import load, next_gate, recorded, replayed, start, statuses, write

GATED = """
inputs: {text: {default: draft}}
steps:
  - {name: gate, approval: Send it?, inputs: {text: ${inputs.text}}, editable: true}
  - {name: after, %s}
outputs: {after: ${steps.after.result}, by: ${steps.gate.decision.by}}
"""
PROMPT = GATED % 'prompt: "Polish ${steps.gate.outputs.text}"'
TOOL = GATED % "tool: echo, inputs: {value: ${steps.gate.outputs.text}}"
PYTHON = TOOL.replace("tool:", "python:")


def decided(text, inputs=None, verdict="approve", **answer):
    async def decide():
        started = start(text, inputs)
        getattr(started, verdict)((await next_gate(started)).path, **answer)
        await started.task
        return started

    finished = asyncio.run(decide())
    agentic_nb.export(finished, "r.json")
    return finished


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("text", [PROMPT, TOOL])
def test_a_decision_and_its_edits_replay(model, text, live):
    first = decided(text, edits={"text": "final"}, comment="Good")
    again = replayed(text, live=live)
    assert (again.status, again.outputs) == ("succeeded", first.outputs)
    assert again.steps["gate"].decision == first.steps["gate"].decision
    assert "final" in again.outputs["after"]


@pytest.mark.parametrize("text", [TOOL, PYTHON])
def test_a_rejection_replays_unless_the_gate_is_approved_now(text):
    decided(text, verdict="reject")
    assert replayed(text).status == "rejected"
    assert replayed(text, approve="gate", live=True).status == "succeeded"


@pytest.mark.parametrize(
    ("text", "inputs"), [(TOOL, {"text": "new"}), (TOOL.replace("Send", "Sell"), {})]
)
def test_other_content_is_asked_about_without_the_edits(text, inputs):
    decided(TOOL, edits={"text": "final"})
    again = replayed(text, inputs)
    assert again.status == "waiting"
    assert "no decision on this content" in again.error
    assert again.waiting["gate"].content == {"text": inputs.get("text", "draft")}


def test_a_python_step_below_needs_a_fresh_approval_which_keeps_the_edits():
    decided(PYTHON, edits={"text": "final"})
    stopped = replayed(PYTHON)
    assert statuses(stopped) == {"gate": "waiting", "after": "pending"}
    assert 'the Python step "after"' in stopped.error
    again = replayed(PYTHON, approve="gate")
    assert again.outputs == {"after": "final", "by": "--approve"}
    assert again.steps["gate"].decision.edited == ("text",)
    agentic_nb.export(again, "r.json")
    assert replayed(PYTHON, approve="gate").outputs["after"] == "final"


async def test_a_person_who_approves_afresh_sees_the_edits_and_may_add_to_them():
    await asyncio.to_thread(decided, PYTHON, edits={"text": "final"})
    again = load(PYTHON).prepare(replay="r.json")
    again.approvals.attended = True
    task = asyncio.create_task(again.execute())
    assert (await next_gate(again)).content == {"text": "final"}
    again.approve("gate", edits={"text": "final 2"})
    await task
    assert again.outputs["after"] == "final 2"


@pytest.mark.parametrize("value", ["z", pd.Timestamp("2027-01-01")])
def test_corrected_cells_are_kept_but_never_remembered_as_the_users_own(setenv, value):
    before = "a" if value == "z" else pd.Timestamp("2026-01-01")
    table = {"text": pd.DataFrame({"id": [1, 2], "label": [before] * 2})}
    first = decided(PYTHON, table, edits={"text": {(1, "label"): value}})
    setenv(AGENTIC_HOME="ours", AGENTIC_CACHE="1")
    again = replayed(PYTHON, table, approve="gate", live=True)
    assert again.outputs["after"].equals(first.outputs["after"])
    assert value != "z" or again.corrections("gate").equals(first.corrections("gate"))
    assert load(PYTHON).run(table, approve="gate").outputs["after"].equals(table["text"])


@pytest.mark.parametrize(
    ("text", "edit"),
    [(PROMPT, ("Polish", "Shine")), (TOOL, ("inputs: {value", "inputs: {more: 1, value"))],
)
def test_a_live_call_below_needs_a_fresh_approval_which_keeps_the_edits(model, text, edit):
    decided(text, edits={"text": "final"})
    model.received.clear()
    stopped = replayed(text.replace(*edit), live=True)
    assert (stopped.status, model.received, stopped.steps["after"].tool_calls) == (
        "waiting",
        [],
        (),
    )
    assert stopped.waiting["gate"].content == {"text": "final"}
    assert "final" in replayed(text.replace(*edit), live=True, approve="gate").outputs["after"]
    agentic_nb.get_run(stopped.id).approve("gate")
    assert (
        "final"
        in agentic_nb.resume(stopped.id, namespace={"echo": lambda value, more: value}).outputs[
            "after"
        ]
    )


def test_rejecting_it_afresh_makes_no_call_whatever_on_error_says(model):
    text = PROMPT.replace("name: after,", "name: after, for_each: [1, 2, 3], on_error: continue,")
    decided(text)
    stopped = replayed(text.replace("Polish", "Shine"), live=True)
    agentic_nb.get_run(stopped.id).reject("gate")
    assert (agentic_nb.resume(stopped.id, check=False).status, len(model.received)) == (
        "rejected",
        3,
    )


def test_a_live_call_beside_the_gate_needs_none(model):
    text = TOOL.replace("outputs: {after", "  - {name: beside, prompt: Hi}\noutputs: {after")
    decided(text)
    assert replayed(text.replace("Hi", "Ho"), live=True).status == "succeeded"


def test_resuming_a_replay_does_not_make_its_decision_a_real_one():
    decided(TOOL)
    done = replayed(TOOL, live=True)
    assert load(PYTHON).run(resume=done.id, check=False).status == "waiting"


@pytest.mark.parametrize("kind", ["python", "tool"])
@pytest.mark.parametrize(
    ("parent", "child", "gate"),
    [
        ("{name: c, workflow: child}, {name: z, depends_on: [c], WORK}", "GATE", "c/g"),
        (
            "{name: c, workflow: child, for_each: [1, 2]}, {name: z, depends_on: [c], WORK}",
            "GATE",
            "c/g",
        ),
        ("GATE, {name: c, workflow: child, depends_on: [g]}", "{name: z, WORK}", "g"),
        (
            "{name: c, workflow: child, for_each: [1, 2]}",
            "GATE, {name: z, depends_on: [g], WORK}",
            "c/g",
        ),
        (
            "GATE, {name: y, assert: true, depends_on: [g]}, {name: z, depends_on: [y], WORK}",
            "GATE",
            "g",
        ),
    ],
)
def test_below_means_at_any_depth(parent, child, gate, kind):
    def define(n):
        parts = {"GATE": "{name: g, approval: OK?}", "WORK": f"{kind}: work, inputs: {{n: {n}}}"}
        texts = [f"steps: [{steps}]" for steps in (parent, child)]
        for name, part in parts.items():
            texts = [text.replace(name, part) for text in texts]
        write("workflows/child.yaml", texts[1])
        return texts[0]

    made = []
    recorded(define(1), approve=gate, work=lambda n: None)
    assert replayed(define(2), live=True, work=lambda n: made.append(n)).status == "waiting"
    assert made == []
    assert replayed(define(2), live=True, approve=gate, work=lambda n: made.append(n)).check()
    assert set(made) == {2}


def test_a_tolerated_rejection_sets_no_python_step_going():
    text = """
    steps:
      - {name: gate, approval: Keep it?, on_error: continue}
      - {name: drop, python: echo, when: not steps.gate.decision.approved}
    """
    assert decided(text, verdict="reject").steps["drop"].status == "succeeded"
    assert replayed(text).status == "waiting"


def test_a_notebook_shows_its_corrections_and_a_live_run_says_that_it_lacks_them():
    rows = [{"label": "bug"}] * 30
    first = decided(PYTHON, {"text": rows}, edits={"text": {(25, "label"): "billing"}})
    bundle = saved_output(first, Path())
    assert "25 label bug billing" in re.sub("(<[^>]*>)+", " ", bundle["text/html"])
    write_notebook("n.ipynb", f"echo, text = lambda value: value, {rows}", f"%%workflow{PYTHON}")
    notebook = nbformat.read("n.ipynb", 4)
    notebook.cells[-1].outputs = [nbformat.v4.new_output("display_data", bundle)]
    Path("kept").mkdir()
    for path in ("n.ipynb", "kept/n.ipynb"):
        nbformat.write(notebook, path)
    live = in_process("run n.ipynb --approve gate")
    assert 'corrections at "gate", which this run leaves out' in live.stderr
    assert "corrections" not in in_process("run n.ipynb --approve gate --replay n.ipynb").stderr
    assert agentic_nb.read_runs("n.replay.ipynb")[0].outputs["after"][25] == {"label": "billing"}
    with pytest.raises(agentic_nb.RunFailed, match=r"not in kept/n\.ipynb"):
        load(TOOL).run(approve="gate", replay=Path("kept/n.ipynb").absolute())


@pytest.mark.parametrize("table", [list, pd.DataFrame])
def test_corrections_follow_their_rows_when_the_prompt_or_the_table_changes(model, table):
    text = """
        inputs: {rows: table}
        steps:
          - {name: a, for_each: ${inputs.rows}, prompt: "Old ${item.text}", outputs: {label: str}}
          - {name: gate, approval: OK?, editable: true, inputs: {rows: ${steps.a.table}}}
        outputs: {rows: ${steps.gate.outputs.rows}}
    """

    def again(text, letters, **options):
        rows = {"rows": table([{"text": letter} for letter in letters])}
        done = replayed(text, rows, approve="gate", **options)
        return pd.DataFrame(done.outputs["rows"]).label.tolist(), done.steps["gate"].why_again

    model.respond = lambda request: {"label": request.prompt[:3]}
    edits = {"rows": {(0, "label"): "A", (2, "label"): "C"}}
    decided(text, {"rows": table([{"text": letter} for letter in "abc"])}, edits=edits)
    assert again(text.replace("Old", "New"), "abc", live=True) == (["A", "New", "C"], None)
    dropped = "its content changed, which drops 1 of its 2 recorded edits"
    assert again(text, "cb") == (["C", "Old"], dropped)


def test_an_edited_text_that_has_changed_is_dropped_openly():
    decided(PYTHON, edits={"text": "final"})
    done = replayed(PYTHON, {"text": "other"}, approve="gate")
    assert (done.outputs["after"], "drops 1 of its 1" in done._repr_html_()) == ("other", True)
