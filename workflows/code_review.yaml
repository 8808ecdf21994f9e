name: code_review
description: Review code for defects, security and test gaps side by side, and merge the findings.
inputs:
  code: {type: string, description: A file's text or a diff.}
  purpose: {type: string, default: not stated, description: What the code is meant to do.}
_findings: &findings
  type: array
  items:
    type: object
    properties:
      severity: {enum: [blocker, major, minor]}
      where: {type: string}
      problem: {type: string}
      fix: {type: string}
    required: [severity, where, problem, fix]
steps:
  - name: read
    for_each:
      - "wrong results: logic errors, unhandled input, races and leaks"
      - "security: injection, exposed secrets and missing checks of authority"
      - "upkeep: needless complexity, misleading names and behaviour with no test"
    agent: tier2_reviewer
    prompt: Review this code only for ${item}. If there are none, give an empty list.
    inputs: {purpose: ${inputs.purpose}, code: ${inputs.code}}
    outputs: {findings: *findings}
  - name: merge
    agent: tier3_reviewer
    prompt: >-
      Check each finding against the code. Drop those that are wrong or repeated, put the worst
      first, and sum up in two sentences.
    inputs: {code: ${inputs.code}, findings: ${steps.read.outputs.findings}}
    outputs: {findings: *findings, summary: string}
outputs:
  findings: ${steps.merge.outputs.findings}
  summary: ${steps.merge.outputs.summary}
  approved: ${steps.merge.outputs.findings | rejectattr('severity', 'eq', 'minor') | list | length == 0}
evaluation:
  criteria:
    - name: correctness
      definition: The findings are real, and no serious defect is missed.
      scale:
        1: The findings are wrong, or a plain defect is missed.
        3: The worst defect is found, among some noise.
        5: Every finding is real, and nothing serious is missed.
      weight: 0.5
      critical_floor: 0.5
    - {name: usefulness, definition: Each finding has a place and a fix that would work., weight: 0.3}
    - {name: clarity, definition: The summary tells the author what to do first., weight: 0.1}
    - {name: efficiency, weight: 0.1}
