name: iterative_review
description: Write code for a task, then review and rework it until the reviewer approves.
inputs:
  task: {type: string, description: What the code must do.}
  code: {type: string, required: false, description: A draft to start from.}
  rounds: {type: integer, default: 3, description: The most reviews.}
steps:
  - name: draft
    when: ${inputs.code is None}
    agent: tier2_coder
    prompt: ${inputs.task}
    outputs: {code: string}
  - name: improve
    workflow: rounds/review_and_rework.yaml
    inputs:
      task: ${inputs.task}
      code: ${coalesce(steps.improve.outputs.code, inputs.code, steps.draft.outputs.code)}
    loop_until: ${steps.improve.outputs.approved}
    loop_max: ${inputs.rounds}
outputs:
  code: ${steps.improve.outputs.code}
  approved: ${steps.improve.outputs.approved}
  last_findings: ${steps.improve.outputs.findings}
