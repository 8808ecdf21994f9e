"""A finished call with side effects is never made again unasked, whatever is edited."""

from pathlib import Path

import pytest

import agentic_nb
from tests.support.model_server import calls

PAY = """
import agentic_nb, os
@agentic_nb.tool(risk="post")
def pay(to: str):
    assert to != os.environ.get("BROKEN")
    with open("ledger", "a") as ledger:
        ledger.write(to)
    return %r
"""
EACH = """
steps:
  - {name: each, for_each: [a, b, a, c], concurrency: 1, tool: pay, inputs: {to: ${item}}}
"""


def run(text, receipt="paid", **options):
    exec(PAY % receipt, namespace := {"__name__": "__main__"})
    return agentic_nb.loads(text, namespace).run(check=False, **options)


def ledger():
    return Path("ledger").read_text()


@pytest.mark.parametrize("broken", "bc")
def test_mending_the_tool_repeats_none_of_its_calls(setenv, broken):
    setenv(BROKEN=broken)
    failed = run(EACH)
    setenv(BROKEN="")
    resumed = run(EACH, "mended", resume=failed.id)
    assert (resumed.status, ledger()) == ("succeeded", "abac")
    assert resumed.changes == ["the function pay changed"]


def test_a_renamed_step_asks_and_can_be_passed_over():
    text = (
        "steps: [{name: %s, tool: pay, inputs: {to: a}}, {name: z, assert: true, depends_on: %s}]"
    )
    first = run(text % ("old", "old"))
    paused = run(text % ("new", "new"), resume=first.id)
    assert "already made the same call" in paused.waiting["new"].question
    assert run(text % ("new, when: false", "new"), resume=first.id).status == "succeeded"
    assert ledger() == "a"


def test_an_edited_prompt_asks_before_the_same_call_but_a_model_may_repeat_itself(model, setenv):
    setenv(AGENTIC_TOOLS_ALLOW="pay")
    text = "steps: [{name: a, prompt: %s, tools: [pay], max_turns: %d}]"
    model.respond = lambda r: "Done" if len(r.results) == 2 else calls(pay={"to": "a"})
    first = run(text % ("Pay", 2))
    assert (run(text % ("Pay", 3), resume=first.id).status, ledger()) == ("succeeded", "aa")
    paused = run(text % ("Do pay", 3), resume=first.id)
    assert (list(paused.waiting), ledger()) == (["a"], "aa")
