"""The consensus vote, and the workflows that we ship."""

import pandas as pd
import pytest

import agentic_nb
from tests.support.model_server import calls, error
from tests.support.workflows import ROOT, load, recorded, replayed, run

STATES = ["received", "classified", "planning", "tool_execution", "verifying"]


def vote(samples, share=0.5):
    inputs = {"samples": "${inputs.s}", "min_agreement": share}
    step = {"name": "v", "agent": "tier0_consensus", "inputs": inputs}
    return run({"inputs": {"s": "any"}, "steps": [step]}, {"s": samples}).steps["v"]


@pytest.mark.parametrize(
    ("samples", "share", "expected"),
    [
        (["Yes", " yes\n", "no"], "0.6", ("Yes", 2 / 3, {"Yes": 2, "no": 1}, True)),
        (["a", "a", "b"], "70%", ("a", 2 / 3, {"a": 2, "b": 1}, False)),
        (["a", "b"], 0, (None, 0.5, {"a": 1, "b": 1}, False)),
        (["a", None, None], 0.5, ("a", 1 / 3, {"a": 1}, False)),
        ([True, 1, 1.0], 0.5, (1, 2 / 3, {"1": 2, "true": 1}, True)),
        (
            [{"a": 1, "b": 2}, {"b": 2, "a": 1}],
            1,
            ({"a": 1, "b": 2}, 1, {'{"a": 1, "b": 2}': 2}, True),
        ),
        (pd.Series([0, 0]), 1, (0, 1, {"0": 2}, True)),
        ([], 0, (None, 0, {}, False)),
    ],
)
def test_consensus(samples, share, expected):
    names = ("winner", "agreement", "votes", "meets_threshold")
    assert vote(samples, share).outputs == dict(zip(names, expected, strict=True))


@pytest.mark.parametrize("share", [3, "most", "nan", -0.1])
def test_a_bad_share_is_refused(share):
    assert "from 0 to 1" in vote(["a"], share).error


@pytest.mark.parametrize("path", sorted(ROOT.glob("workflows/*.yaml")), ids=lambda path: path.stem)
def test_each_runs_with_placeholders(path, setenv):
    setenv(AGENTIC_NO_LLM="1")
    workflow = agentic_nb.load(path.stem)
    declared = workflow.definition.inputs.items()
    given = {n: ["x"] if d.type == "array" else "Order 1001?" for n, d in declared if d.required}
    assert None not in workflow.run(given).outputs.values()


@pytest.mark.parametrize(("prefers", "winner"), [("position", "tie"), ("tea", "second")])
def test_the_panel_cancels_a_bias_for_position(prefers, winner, model):
    def judge(request):
        is_a = prefers == "position" or "<answer_A>\ntea" in request.prompt
        return {"reason": "", "better": "A" if is_a else "B"}

    model.respond = judge
    given = {"question": "?", "first": "coffee", "second": "tea"}
    assert agentic_nb.load("judging_panel").run(given).outputs["winner"] == winner


def test_iterative_review_reworks_until_approved(model):
    model.script(
        {"findings": "Slow.", "approved": False}, {"code": "v2"}, {"findings": "", "approved": True}
    )
    outputs = agentic_nb.load("iterative_review").run({"task": "t", "code": "v1"}).outputs
    assert (outputs["code"], outputs["approved"], "v2" in model.prompts()[2]) == ("v2", True, True)


def support(message, mode="rules", **tools):
    workflow = agentic_nb.load("support_pipeline", tools)
    return workflow.run({"message": message, "mode": mode}, check=False)


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (
            "Where is my order #1001? I paid $2500 in 2026.",
            "Order 1001 is shipped. It should arrive within 2 days.",
        ),
        ("Has 1003 shipped?", "Order 1003 is being packed. It leaves the warehouse tomorrow."),
        ("Where is order 77777", "We can't find order 77777. Please check its number."),
        ("My parcel is late", "Please tell us your order number, and we will look it up."),
    ],
)
def test_support_by_rules_needs_no_model(message, words):
    outputs = support(message).outputs
    assert (outputs["reply"], outputs["trace"]) == (words, [*STATES, "completed"])


def test_support_by_model(model):
    model.script(
        {"intent": "refund"},
        {"order_ids": ["1002"], "needs_policy": True},
        calls(refund_policy={"category": "electronics"}),
        "14 days.",
        {"criticism": "", "passed": True},
        "You have 90 days.",
        "You have 14 days.",
    )
    outputs = support("Can I return order 1002?", "auto").outputs
    assert (outputs["reply"], outputs["trace"]) == ("You have 14 days.", [*STATES, "completed"])
    assert "not in the facts: 90" in model.prompts()[-1]


def test_an_order_that_a_model_made_up_is_not_told(model):
    model.script(
        {"intent": "order_status"}, {"order_ids": ["1002"], "needs_policy": False}, "Enough."
    )
    failed = support("Where is order 1001?", "model")
    assert "did not name it" in failed.handoffs[0].errors["by_rules"]
    assert (failed.status, failed.outputs["trace"]) == ("failed", [*STATES, "failed"])


def test_tool_calls_retry():
    tries = []

    def order_status(order_id):
        tries.append(order_id)
        if len(tries) < 2:
            raise OSError("busy")
        return {"order_id": order_id, "found": True, "status": "in orbit"}

    assert (
        support("order 555", order_status=order_status).outputs["reply"] == "Order 555 is in orbit."
    )


@pytest.mark.parametrize(
    ("message", "mode", "reached", "handoffs"),
    [
        ("order 1006", "rules", 5, 1),
        ("I was hacked", "rules", 5, 1),
        (" ", "rules", 1, 0),
        ("hi", "model", 1, 0),
    ],
)
def test_a_failure_gives_a_safe_reply_and_still_fails(message, mode, reached, handoffs, model):
    model.script(error(400, "internal detail"))
    failed = support(message, mode)
    assert (failed.status, failed.outputs["trace"]) == ("failed", [*STATES[:reached], "failed"])
    assert failed.outputs["reply"].startswith("Sorry, we can't answer")
    assert len(failed.handoffs) == handoffs


def test_no_model_is_no_silent_fall_back_to_rules():
    assert "ANTHROPIC_API_KEY" in support("order 1001", "auto").error


def test_support_as_a_step_a_subtask_and_a_batch(setenv, monkeypatch):
    setenv(AGENTIC_NO_LLM="1")
    text = """
    steps:
      - {name: step, agent: support_pipeline, inputs: {message: order 1001}}
      - {name: routed, route: Check the status of order 1001, agents: [summary, support_pipeline]}
      - name: batch
        for_each: [order 1001, order 1006]
        agent: support_pipeline
        prompt: ${item}
        on_error: continue
    outputs: {replies: "${steps.batch.best_effort.reply}"}
    """
    finished = recorded(text)
    answer = finished.steps["step"].result
    assert finished.steps["routed"].outputs["results"] == {"support_pipeline": answer}
    assert finished.steps["batch"].result == [answer, None]
    assert [reply[:5] for reply in finished.outputs["replies"]] == ["Order", "Sorry"]
    frame = agentic_nb.read_runs("r.json")[0].to_frame("batch")
    assert list(zip(frame.status, frame.reply.str[:5], strict=True)) == [
        ("succeeded", "Order"),
        ("failed", "Sorry"),
    ]
    assert load(text).run(sample=1).outputs["replies"] == [answer["reply"]]
    monkeypatch.delenv("AGENTIC_NO_LLM")
    assert replayed(text).outputs == finished.outputs


def test_a_table_is_no_list_of_samples():
    assert "a table is no list" in vote(pd.DataFrame({"x": ["a", "a", "b"]}), 0.5).error


@pytest.mark.parametrize("message", ["Cancel order 1003", "Order 1002 arrived broken"])
def test_rules_hand_over_what_a_status_does_not_answer(message):
    inputs = {"message": message, "mode": "rules"}
    assert agentic_nb.load("support_pipeline").run(inputs, check=False).handoffs


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("summarize", {"documents": []}), ("consensus_review", {"code": "x", "min_agreement": 60})],
)
def test_unusable_inputs_cost_no_call(name, inputs, model):
    assert agentic_nb.load(name).run(inputs, check=False).status == "failed"
    assert not model.received
