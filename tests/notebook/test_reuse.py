import contextlib
import re
from pathlib import Path

from tests.support.kernels import Kernel
from tests.support.model_server import settings_for
from tests.support.workflows import write

FUNCTIONS = """
from collections import Counter
import pandas as pd
tickets = pd.DataFrame({"text": ["It crashes", "Charged twice", "It hangs"]}, [3, 1, 2])
def count_labels(labels): return Counter(labels)
"""
TRIAGE = """%%workflow --as run
name: triage
inputs:
  tickets: {type: table}                  # the notebook variable `tickets`
  tone: {type: string, default: friendly}
budget: {usd: 5}
steps:
  - name: classify
    for_each: ${inputs.tickets}
    agent: tier1_classifier
    prompt: "Classify this ticket: ${item.text}"
    outputs: {label: [bug, billing, other], urgent: boolean}
  - name: tally
    python: count_labels                  # a function from an earlier cell
    inputs: {labels: ${steps.classify.outputs.label}}
  - name: draft
    model: anthropic:claude-sonnet-5-6
    prompt: Write a ${inputs.tone} digest of ${steps.tally.result}
  - name: sign_off
    approval: Publish this digest?
    inputs: {text: ${steps.draft.result}}
    editable: true
  - name: publish
    tool: file_write
    inputs: {path: digest.md, content: ${steps.sign_off.outputs.text}}
outputs:
  labelled: ${steps.classify.result}
"""


@contextlib.contextmanager
def new_kernel():
    with contextlib.closing(Kernel(Path.cwd(), "newest")) as kernel:
        kernel.value("%load_ext agentic_nb")
        kernel.value(FUNCTIONS)
        yield kernel


def approve(kernel, source, **edits):
    cell = kernel.start(source)
    canvas = kernel.canvas_of(cell)
    gate = kernel.open_gate()["id"]
    kernel.click(canvas, type="decide", gate=gate, approved=True, comment="", edits=edits)
    assert not kernel.finish(cell).error


def test_after_a_restart_editing_the_last_prompt_makes_no_upstream_call(server):
    settings = settings_for("messages", server.address, "claude-sonnet-5-6")
    write(".env", "\n".join(map("=".join, settings.items())))
    server.respond = lambda request: (
        {"label": "bug" if "It " in request.prompt else "billing", "urgent": False}
        if request.prompt.startswith("Classify")
        else request.prompt
    )
    with new_kernel() as kernel:
        approve(kernel, TRIAGE, text="Two bugs.")
        labels = kernel.value("run.outputs['labelled'].label.to_dict()")
    assert labels == "{3: 'bug', 1: 'billing', 2: 'bug'}"
    assert (Path("digest.md").read_text(), len(server.received)) == ("Two bugs.", 4)
    with new_kernel() as kernel:
        approve(kernel, TRIAGE.replace("Write a", "Sing a"))
        assert kernel.value("run.steps['classify'].cached") == "3"
        assert kernel.value("%workflow runs").count("triage") == 2
    assert server.prompts()[4:] == ['Sing a friendly digest of {"bug": 2, "billing": 1}']


def test_the_advice_after_a_spent_budget_works_as_it_is_given(server):
    write(".env", "\n".join(map("=".join, settings_for("chat", server.address).items())))
    steps = "steps: [{name: a, for_each: [1, 2, 3], prompt: '${item}'}]"
    with new_kernel() as kernel:
        advice = kernel.run(f"%%workflow\nbudget: {{calls: 2}}\n{steps}").error
        assert "%workflow resume" not in advice  # That would run with the same budget.
        [flag] = re.findall(r"--resume \w+", advice)
        assert not kernel.run(f"%%workflow {flag}\nbudget: {{calls: 3}}\n{steps}").error
    assert len(server.received) == 3
