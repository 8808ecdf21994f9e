name: feature_generation
description: Design a feature, then write its code and its tests side by side, and review both.
inputs:
  feature: {type: string, description: What users must be able to do.}
  stack: {type: string, default: Python with pytest}
  existing_code: {type: string, default: none}
steps:
  - name: design
    agent: tier3_architect
    prompt: Design this feature. Give exact interfaces, and criteria that a test could check.
    inputs: {feature: ${inputs.feature}, stack: ${inputs.stack}, existing_code: ${inputs.existing_code}}
    outputs:
      design: string
      acceptance_criteria: {type: array, items: {type: string}, minItems: 1}
  - name: implement
    agent: tier3_coder
    prompt: Implement this design.
    inputs: &brief
      stack: ${inputs.stack}
      design: ${steps.design.outputs.design}
      acceptance_criteria: ${steps.design.outputs.acceptance_criteria}
      existing_code: ${inputs.existing_code}
    outputs: {code: string}
    verify: {agent: tier2_validator, prompt: The code is complete and meets each acceptance criterion.}
  - name: test
    agent: tier2_tester
    prompt: Write tests of the design's interfaces, for each acceptance criterion.
    inputs: *brief
    outputs: {code: string}
  - name: review
    agent: tier3_reviewer
    prompt: Would these tests pass on this code, and do the two deliver the feature?
    inputs: {feature: ${inputs.feature}, code: ${steps.implement.outputs.code}, tests: ${steps.test.outputs.code}}
    outputs: {findings: string, ready: boolean}
outputs:
  design: ${steps.design.outputs.design}
  code: ${steps.implement.outputs.code}
  tests: ${steps.test.outputs.code}
  findings: ${steps.review.outputs.findings}
  ready: ${steps.review.outputs.ready}
