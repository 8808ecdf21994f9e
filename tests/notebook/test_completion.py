"""Completion, as a front end asks a real kernel for it. `‸` is the cursor."""

import random

import pytest

from agentic_nb.spec.half_typed import HalfTyped
from tests.support.kernels import PATIENCE, Kernel
from tests.support.workflows import ROOT

NOTEBOOK = """
%load_ext agentic_nb
import agentic_nb
tickets = [{"text": "Hi", "topic": "bug"}]
def count_labels(labels, least=1, **more): ...
@agentic_nb.tool(name="refund")
def pay_back(order_id: str): ...
@agentic_nb.agent
def researcher(text: str): ...
"""
CELL = """# A comment
%%workflow --as run
inputs: {tickets: table, tone: string}
steps:
  - name: classify
    prompt: "It's ${inputs.tone}: {a, b}"
    outputs: {label: [bug, other], urgent: boolean}
  - name: this
HERE
  - {name: sign, approval: Good?, inputs: {text: ${steps.classify.result}}}
"""


@pytest.fixture(scope="module")
def offered(tmp_path_factory):
    kernel = Kernel(tmp_path_factory.mktemp("kernel"), "newest")
    kernel.value(NOTEBOOK)

    def offered(text):
        code, cursor = text.replace("‸", ""), text.index("‸")
        reply = kernel.client.complete(code, cursor, reply=True, timeout=PATIENCE)["content"]
        assert all(
            each.startswith(code[reply["cursor_start"] : cursor]) for each in reply["matches"]
        )
        return reply["matches"]

    yield offered
    kernel.close()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("p‸", ["python: ", "prompt: ", "prompt_file: ", "params: "]),
        ("python: f\n    r‸", ["retry: ", "run_in: "]),
        ("pyt‸hon: f", ["python"]),
        ("retry: {attempts: 1, ‸}", ["delay: ", "backoff: "]),
        ("verify:\n      ma‸", ["max_rounds: "]),
        ("python: cou‸", ["count_labels"]),
        ("python: count_labels\n    inputs: {l‸", ["labels: ", "least: "]),
        ("tool: refund\n    inputs:\n      ‸", ["order_id: "]),
        ("tool: file_read\n    inputs: {pa‸}", ["path: "]),
        ("tools: [grep, ref‸]", ["refund", "refund_policy"]),
        ("agent: re‸", ["researcher", "reviewer", "refine"]),
        ("agents:\n      - tier3_c‸", ["tier3_coder"]),
        ("model: pl‸", ["placeholder"]),
        ("model: ollama:‸", ["ollama:"]),
        ("workflow: code_‸", ["code_review"]),
        ("depends_on: [‸", ["classify", "sign"]),
        ("on_error: ‸", ["fail", "continue"]),
        ("cache: t‸", ["true"]),
        ("outputs: {n: in‸}", ["integer"]),
        ("when: ${in‸}", ["inputs", "index"]),
        ('prompt: "Say ${inputs.t‸', ["tickets", "tone"]),
        ("prompt: |\n      It's: ${1 + steps.‸} of them", ["classify", "sign"]),
        ("loop_until: ${steps.t‸", ["this"]),
        ("inputs: {a: ${steps.classify.o‸", ["outputs"]),
        ("inputs: {a: ${steps.classify.outputs.‸}}", ["label", "urgent"]),
        ("when: ${steps.sign.outputs.‸", ["text"]),
        ("when: ${steps.sign.decision.a‸", ["approved", "at"]),
        ("for_each: ${inputs.tickets}\n    prompt: ${item.‸", ["text", "topic"]),
        ("prompt: Plain pri‸", ["pri"]),
    ],
)
def test_in_a_step(offered, typed, expected):
    assert offered(CELL.replace("HERE", f"    {typed}")) == expected


def test_around_the_steps(offered):
    assert offered("%%workflow\nste‸") == ["steps: "]
    assert offered("%%workflow\nsteps:\n  - na‸") == ["name: "]
    assert offered("%%workflow\ninputs:\n  a: {type: ta‸}") == ["table"]
    assert offered("%%workflow\nbudget:\n  ‸") == ["usd: ", "tokens: ", "calls: "]
    assert offered("%%workflow --def‸\nsteps: []") == ["--define"]
    assert any("claude" in name for name in offered("%%workflow\nmodel: anthropic:‸"))
    assert offered("'%%workflow'; tick‸") == ["tickets"]


def test_any_text_can_be_read_at_any_place():
    chance, text = random.Random(1), (ROOT / "workflows/code_review.yaml").read_text()
    for _ in range(300):
        cut, cursor = sorted(chance.sample(range(len(text)), 2))
        slip = chance.choice(["", "{", "[[", "? ", "*a", "\0", "\n---\n", "\ud800", "[" * 500])
        found = HalfTyped(text[:cut] + slip + text[cut:cursor], text[cursor:])
        assert "read" in found.steps or cut < text.index('- "wrong results')
