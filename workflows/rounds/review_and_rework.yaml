description: One round of iterative_review.
inputs: {task: string, code: string}
steps:
  - name: review
    agent: tier3_reviewer
    prompt: Review this code against its task. Approve it only if it needs no change.
    inputs: {task: ${inputs.task}, code: ${inputs.code}}
    outputs: {findings: string, approved: boolean}
  - name: rework
    when: ${not steps.review.outputs.approved}
    agent: tier2_coder
    prompt: Change the code to answer every finding. Give all of it.
    inputs: {task: ${inputs.task}, code: ${inputs.code}, findings: ${steps.review.outputs.findings}}
    outputs: {code: string}
outputs:
  code: ${coalesce(steps.rework.outputs.code, inputs.code)}
  findings: ${steps.review.outputs.findings}
  approved: ${steps.review.outputs.approved}
