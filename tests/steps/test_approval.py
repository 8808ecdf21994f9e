import getpass
import hashlib
import json
from datetime import UTC, datetime

import pytest

from agentic_nb import WorkflowError
from tests.support.workflows import load, run, start, statuses, until, write

GATED = """
    inputs: {needed: {default: true}}
    max_concurrency: 1
    steps:
      - {name: gate, approval: Publish?, inputs: {text: draft}, editable: true}
      - {name: publish, python: echo, inputs: {value: ${steps.gate.outputs.text}}}
      - {name: other, python: echo}
"""


def gated(extra):
    return GATED.replace("editable: true", extra)


async def waiting_at(text, path="gate"):
    going = start(text)
    await until(lambda: any(gate.path == path for gate in going.state.gates.values()))
    return going


def test_with_nobody_to_ask_the_run_ends_waiting_and_names_the_gate():
    finished = run(GATED)
    assert finished.status == "waiting"
    assert statuses(finished) == {"gate": "waiting", "publish": "pending", "other": "succeeded"}
    assert "AGENTIC_APPROVE=gate" in finished.error


def test_gates_are_approved_by_name_only(monkeypatch):
    monkeypatch.setenv("AGENTIC_APPROVE", "another,*,all,1")
    assert run(GATED).status == "waiting"
    monkeypatch.setenv("AGENTIC_APPROVE", "another, gate")
    assert run(GATED).steps["gate"].decision.by == "AGENTIC_APPROVE"
    with pytest.raises(WorkflowError, match='Did you mean "gate"'):
        load(GATED).run(approve="gaet")


def test_a_file_in_the_folder_cannot_approve():
    write(".env", "AGENTIC_APPROVE=gate")
    write("agentic.toml", 'approve = "gate"')
    assert run(GATED).status == "waiting"


async def test_a_waiting_gate_holds_no_slot_and_edits_flow_on():
    going = await waiting_at(GATED)
    await until(lambda: going.steps["other"].status == "succeeded")
    assert going.status == "waiting"
    for edits, words in [({"text": 1}, "must stay a string"), ({"txt": ""}, 'mean "text"')]:
        with pytest.raises(WorkflowError, match=words):
            going.approve("gate", edits=edits)
    going.approve("gate", "fine", {"text": "edited"})
    with pytest.raises(WorkflowError, match="No gate"):
        going.reject("gate")
    await going.wait()
    assert going.steps["publish"].result == "edited"
    assert going.steps["gate"].decision.comment == "fine"


async def test_a_gate_is_not_editable_by_default():
    going = await waiting_at(gated(""))
    with pytest.raises(WorkflowError, match="not editable"):
        going.approve("gate", edits={"text": "x"})
    going.reject("gate", "too long")
    await going.task
    assert (going.status, going.steps["publish"].reason) == ("rejected", '"gate" was rejected')
    assert "too long" in going.error


async def test_a_timeout_rejects():
    going = await start(gated("timeout: 10ms")).wait(check=False)
    assert (going.status, going.steps["gate"].decision.by) == ("rejected", "timeout")


AFTER_A_GATE = """
    steps:
      - {name: gate, approval: Go?, on_error: continue, inputs: {x: 1}}
      - {name: blind, python: echo, depends_on: gate}
      - {name: if_yes, python: echo, when: ${steps.gate.decision.approved}}
      - {name: below, python: echo, depends_on: if_yes}
      - {name: if_no, python: echo, when: not ${steps.gate.decision.approved}}
    outputs: {x: ${steps.gate.outputs.x}}
"""


async def test_after_a_tolerated_rejection_only_steps_that_read_the_decision_run():
    going = await waiting_at(AFTER_A_GATE)
    going.reject("gate")
    await going.wait()
    assert [name for name, status in statuses(going).items() if status == "succeeded"] == ["if_no"]
    assert going.outputs == {"x": None}


@pytest.mark.parametrize(
    "broken", ["inputs: {x: ${1 / 0}}", "for_each: [0], inputs: {x: ${1 / item}}"]
)
def test_a_gate_that_fails_lets_nothing_through(broken):
    finished = run(AFTER_A_GATE.replace("inputs: {x: 1}", broken))
    assert (finished.steps["gate"].status, finished.steps["blind"].status) == ("failed", "skipped")


def test_a_gate_that_is_not_needed_passes_its_inputs_on_and_a_null_one_asks():
    assert run(gated("when: false")).steps["publish"].result == "draft"
    assert run(gated("when: false, for_each: [1, 2]")).steps["publish"].result == ["draft"] * 2
    assert run(gated("when: ${none}")).status == "waiting"


async def test_a_gate_for_each_item():
    going = await waiting_at(gated("for_each: [1, 2], on_error: continue"), "gate[1]")
    going.approve("gate[1]")
    going.reject("gate[0]")
    await going.wait()
    assert going.steps["gate"].outputs == {"text": [None, "draft"]}
    assert [decision.approved for decision in going.steps["gate"].decision] == [False, True]
    assert going.steps["publish"].status == "skipped"


def sha256(content):
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


async def test_a_decision_records_who_when_and_what():
    before = datetime.now(UTC)
    going = await waiting_at(GATED)
    going.approve("gate", edits={"text": "edited"})
    decision = (await going.wait()).steps["gate"].decision
    assert (decision.by, decision.edited) == (getpass.getuser(), ("text",))
    assert before <= decision.at <= datetime.now(UTC)
    assert decision.content_hash == sha256({"text": "edited"})
    timed_out = await start(gated("timeout: 10ms")).wait(check=False)
    [(_, rejection)] = timed_out.state.decisions
    assert rejection.content_hash == sha256({"text": "draft"})


async def test_content_that_changed_while_waiting_is_asked_about_again():
    rows = ["shown"]
    text = "inputs: {rows: any}\nsteps: [{name: gate, approval: Go?, inputs: {x: ${inputs.rows}}}]"
    going = start(text, {"rows": rows})
    await until(lambda: going.state.gates)
    [first] = going.state.gates
    rows.append("slipped in")
    going.approve("gate")
    await until(lambda: going.state.gates and first not in going.state.gates)
    assert not going.state.decisions
    going.approve("gate")
    assert (await going.wait()).steps["gate"].decision.content_hash == sha256({"x": rows})
