"""format_1.json is never made anew: it stands for the records that users have."""

from pathlib import Path

import agentic_nb
from tests.support.workflows import load

RECORD = Path(__file__).with_name("format_1.json")
WORKFLOW = """
name: kept
steps:
  - {name: label, for_each: [a, é], system: Be brief., prompt: "Label ${item}"}
  - {name: look, system: Be brief., prompt: Read it, tools: [file_read]}
  - {name: gate, approval: Save?, inputs: {labels: ${steps.label.result}}}
  - {name: save, tool: echo, inputs: {value: ${steps.gate.outputs.labels}}}
outputs: {saved: ${steps.save.result}, look: ${steps.look.result}}
"""
OUTPUTS = {"saved": ["You said: Label a", "You said: Label é"], "look": "It says hello"}


def test_it_opens_and_replays():
    [run] = agentic_nb.read_runs(RECORD)
    assert (run.outputs, run.usage.calls, run.steps["gate"].decision.by) == (
        OUTPUTS,
        4,
        "--approve",
    )
    again = load(WORKFLOW).run(replay=RECORD)
    assert (again.outputs, again.replayed) == (OUTPUTS, 7)
