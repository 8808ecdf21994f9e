name: refine
description: Draft a text, then criticize and rewrite it until it meets its brief.
inputs:
  brief: {type: string, description: What the text must do.}
  rounds: {type: integer, default: 3, description: The most rounds of rewriting.}
steps:
  - name: draft
    agent: tier2_writer
    prompt: Write the text that this brief asks for.
    inputs: {brief: ${inputs.brief}}
  - name: revise
    agent: tier3_editor
    prompt: >-
      Name the text's worst fault against the brief, and rewrite the text without it.
      If it has no fault worth mending, return it as it is and set `done`.
    inputs:
      brief: ${inputs.brief}
      text: ${coalesce(steps.revise.outputs.text, steps.draft.result)}
    outputs: {fault: string, text: string, done: boolean}
    loop_until: ${steps.revise.outputs.done}
    loop_max: ${inputs.rounds}
outputs:
  text: ${steps.revise.outputs.text}
  settled: ${not steps.revise.exhausted}
