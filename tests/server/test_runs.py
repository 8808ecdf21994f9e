"""Runs over HTTP."""

import secrets

import pytest

from tests.support.model_server import calls, settings_for
from tests.support.serving import eventually
from tests.support.workflows import write


@pytest.fixture
def held(api):
    """A run in its second step, and the function that lets it end."""
    name = secrets.token_hex(4)
    run = api.start("held", name=name)
    eventually(lambda: api.read(f"runs/{run}")["steps"]["second"]["status"] == "running")
    yield run, (api.folder / f"{name}.go").touch
    (api.folder / f"{name}.go").touch()
    assert (api.folder / f"{name}.notes").read_text() == "x"


def answer(api, run, status=200, **more):
    body = {"gate": "sign", "approved": True} | more
    return api.ask("POST", f"runs/{run}/answers", body, status)


def test_a_run_is_waited_for_and_then_listed(api):
    run = api.run("double", n=21)
    assert (run["status"], run["outputs"]) == ("succeeded", {"answer": 42})
    assert api.read(f"runs/{run['id']}") == run
    [newest] = api.read("runs", workflow="double", status="succeeded", limit=1, since="1h")
    assert newest == api.read(f"runs/{run['id']}/summary")
    assert api.read("runs/summary", workflow="double")["statuses"]["succeeded"] >= 1


def test_a_run_in_the_background_is_cancelled_and_resumed_without_repeats(api, held):
    run, let_go = held
    api.ask("POST", f"runs/{run}/resume", status=409)
    assert api.ask("POST", f"runs/{run}/cancel")["status"] == "cancelled"
    let_go()
    assert api.ask("POST", f"runs/{run}/resume")["status"] == "succeeded"
    api.ask("POST", f"runs/{run}/resume", status=409)


def test_an_answer_with_an_edit_lets_the_run_go_on_with_its_secret(api):
    run = api.run("gated", key="hunter2hunter2")
    assert (run["status"], run["waiting"]["sign"]["content"]) == ("waiting", {"text": "draft"})
    [listed] = [each for each in api.read("approvals") if each["run"] == run["id"]]
    assert listed["question"] == "Publish it?"
    answer(api, run["id"], 409, hash="of other content")
    answer(api, run["id"], 409, gate="sing")
    answer(api, run["id"], 400, edits={"other": 1})
    given = answer(api, run["id"], hash=listed["hash"], edits={"text": "final"})
    assert (given["decision"]["by"], given["goes_on"]) == ("API key 1", True)
    answer(api, run["id"], 409, approved=False)
    assert api.once(run["id"])["outputs"] == {"text": "final", "key_length": 14}
    assert run["id"] not in [each["run"] for each in api.read("approvals")]
    stored = b"".join(path.read_bytes() for path in api.folder.glob(".agentic/runs.*"))
    assert b"final" in stored
    assert b"hunter2" not in stored


def test_a_waiting_run_is_rejected_or_cancelled(api):
    rejected, cancelled = (api.run("gated")["id"] for _ in range(2))
    answer(api, rejected, approved=False, comment="No.")
    assert api.once(rejected)["steps"]["after"]["status"] == "skipped"
    assert api.ask("POST", f"runs/{cancelled}/cancel")["status"] == "cancelled"
    answer(api, cancelled, 409)


def test_a_models_risky_tool_call_waits_for_an_answer(serve, server):
    write("workflows/w.yaml", "steps: [{name: a, prompt: Go, tools: [file_write]}]")
    write("files/keep", "")
    server.respond = lambda r: (
        "Done" if r.results else calls(file_write={"path": "x", "content": "y"})
    )
    api = serve(AGENTIC_FILE_BASE_DIR="files", **settings_for("chat", server.address))
    run = api.run("w")
    assert not (api.folder / "files/x").exists()
    answer(api, run["id"], gate=next(iter(run["waiting"])))
    assert api.once(run["id"])["status"] == "succeeded"
    assert ((api.folder / "files/x").read_text(), len(server.received)) == ("y", 2)


def test_a_batch_keeps_its_order_and_starts_whole_or_not_at_all(api):
    body = {"workflow": "double", "inputs": [{"n": n} for n in range(20)]}
    batch = api.ask("POST", "batches", body)
    assert (batch["statuses"], api.read(f"batches/{batch['id']}")) == ({"succeeded": 20}, batch)
    answers = [api.read(f"runs/{run['id']}")["outputs"]["answer"] for run in batch["runs"]]
    assert answers == list(range(0, 40, 2))
    before = api.read("runs/summary")["runs"]
    api.ask("POST", "batches", body | {"inputs": [{"n": 1}, {"n": "two"}]}, 400)
    assert api.read("runs/summary")["runs"] == before


def test_a_table_is_rows_or_a_dataset(api):
    assert api.run("rows", rows=[{"a": 1}])["outputs"] == {"count": 1}
    body = {"workflow": "rows", "datasets": {"rows": "numbers.csv"}}
    assert api.ask("POST", "runs", body)["outputs"] == {"count": 3}


def test_a_workflow_that_cannot_start_fails_with_the_reason(api):
    write(api.folder / "workflows/lost.yaml", "steps: [{name: a, python: 'nowhere:f'}]")
    run = api.run("lost")
    assert run["status"] == "failed"
    assert "nowhere" in run["error"]
    assert api.read(f"runs/{run['id']}/summary")["status"] == "failed"


def test_a_goal_is_routed(api):
    subtasks = [{"name": "one", "task": "Say ${inputs.goal}", "agent": "echo"}]
    run = api.ask("POST", "goals", {"goal": "Greet", "agents": ["echo"], "subtasks": subtasks})
    assert run["outputs"]["outcome"] == "completed"
    assert "Say ${inputs.goal}" in str(run["outputs"]["results"])


def test_a_message_is_streamed_or_answered_whole(api):
    body = {"message": "Hello ${there}", "model": "openai:test"}
    events = [event[1:] for event in api.events("messages", "POST", json=body)]
    text = "".join(data["text"] for kind, data in events if kind == "text")
    assert (events[0][0], text) == ("start", "You said: Hello ${there}")
    assert events[-1][1]["outputs"] == {"reply": text}
    whole = api.ask("POST", "messages", {"message": "Hi", "agent": "reviewer", "stream": False})
    assert whole["outputs"] == {"reply": "You said: Hi"}


def test_a_workflow_is_evaluated_over_a_dataset(api):
    scored = api.ask("POST", "evaluations", {"workflow": "double", "dataset": "numbers.csv"})
    assert scored["summary"][0]["score"] == pytest.approx(2 / 3)


def test_a_run_is_graded_by_its_rubric(api, provider, monkeypatch):
    rubric = "evaluation: {criteria: [{name: correctness, weight: 1}]}\noutputs: {a: '${1}'}"
    write(api.folder / "workflows/graded.yaml", f"{rubric}\nsteps: [{{name: a, prompt: Hi}}]")
    run = api.run("graded")["id"]
    monkeypatch.setattr(provider, "respond", lambda request: '{"reason": "Good.", "mark": 5}')
    assert api.ask("POST", f"runs/{run}/evaluation")["cases"][0]["grade"] == "A"


OWN_CLASSES = """
import uuid, pydantic
class Line(pydantic.BaseModel):
    sku: str
    tags: list[list[str]] = [["a"]]
def order(): return {"lines": [Line(sku=uuid.uuid4().hex) for _ in range(300)]}
def label(): return {"label": "bug"}
def huge(): return ["x" * 1000] * 200
"""


def test_own_models_come_whole_and_are_made_once(api):
    write(api.folder / "models.py", OWN_CLASSES)
    text = """name: Another name
steps:
  - {name: a, python: 'models:order'}
  - {name: sign, approval: Go on?, inputs: {order: '${steps.a.result}'}}
outputs: {lines: '${steps.a.outputs.lines}'}"""
    write(api.folder / "workflows" / "order.yaml", text)
    waiting = api.run("order")
    assert "/answers" in waiting["error"]
    api.ask("POST", f"runs/{waiting['id']}/answers", {"gate": "sign", "approved": True})
    lines = api.once(waiting["id"])["outputs"]["lines"]
    assert (lines, lines[299]["tags"]) == (waiting["outputs"]["lines"], [["a"]])
    assert [each["id"] for each in api.read("runs", workflow="order")] == [waiting["id"]]


def test_an_output_too_large_to_store_reaches_whoever_waits(serve):
    api = serve(AGENTIC_STORE_VALUE_MB="0.1")
    write("models.py", OWN_CLASSES)
    write(
        "workflows/huge.yaml",
        "steps: [{name: a, python: 'models:huge'}]\noutputs: {r: '${steps.a.result}'}",
    )
    assert api.run("huge")["outputs"] == {"r": ["x" * 1000] * 200}


def test_a_tables_cells_keep_to_their_choices(api):
    write(api.folder / "models.py", OWN_CLASSES)
    text = """steps:
  - {name: a, python: 'models:label', for_each: [1, 2], outputs: {label: [bug, other]}}
  - {name: sign, approval: Right?, editable: true, inputs: {rows: '${steps.a.table}'}}"""
    write(api.folder / "workflows" / "labels.yaml", text)
    run, yes = api.run("labels")["id"], {"gate": "sign", "approved": True}
    cell = {"table": "rows", "row": 1, "column": "label", "value": "other"}
    for wrong in ({"edits": {"rows": [{"label": "no"}]}}, {"cells": [cell | {"value": "no"}]}):
        refused = api.ask("POST", f"runs/{run}/answers", yes | wrong, 400)
        assert 'can\'t be "no"' in refused["message"]
    answered = api.ask("POST", f"runs/{run}/answers", yes | {"cells": [cell]})
    assert answered["decision"]["edited"] == ["rows"]
    rows = api.once(run)["steps"]["sign"]["outputs"]["rows"]
    assert [row["label"] for row in rows] == ["bug", "other"]


def test_a_refusal_names_the_batchs_entry_and_the_key_that_was_meant(api):
    body = {"workflow": "double", "inputs": [{"n": 1}, {}]}
    assert api.ask("POST", "batches", body, 400)["message"].startswith("inputs[1]")
    slip = api.ask("POST", "runs", {"workflow": "double", "input": {}}, 400)
    assert 'Did you mean "inputs"?' in slip["message"]
