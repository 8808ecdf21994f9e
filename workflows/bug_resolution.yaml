name: bug_resolution
description: Find the cause of a reported bug, then write a checked fix and a regression test.
inputs:
  report: {type: string, description: "What went wrong, with any traceback."}
  code: {type: string, description: The code that the bug is in.}
steps:
  - name: diagnose
    agent: tier3_reviewer
    prompt: Find the cause of this bug, as against its symptom. Quote the lines at fault.
    inputs: {report: ${inputs.report}, code: ${inputs.code}}
    outputs: {cause: string, confidence: [low, medium, high]}
  - name: fix
    agent: tier3_coder
    prompt: Fix the cause. Give the whole of the code, changed no more than it must be.
    inputs: {cause: ${steps.diagnose.outputs.cause}, code: ${inputs.code}}
    outputs: {code: string, explanation: string}
    verify:
      agent: tier3_validator
      prompt: The reported bug is gone, and all other behaviour is as it was.
      inputs: {report: ${inputs.report}}
  - name: test   # It doesn't see the fix, so it can't be shaped to agree with it.
    agent: tier2_tester
    prompt: Write one test that fails on this code because of the bug, and passes once it is fixed.
    inputs: {report: ${inputs.report}, cause: ${steps.diagnose.outputs.cause}, code: ${inputs.code}}
    outputs: {code: string}
outputs:
  cause: ${steps.diagnose.outputs.cause}
  confidence: ${steps.diagnose.outputs.confidence}
  fixed_code: ${steps.fix.outputs.code}
  explanation: ${steps.fix.outputs.explanation}
  test: ${steps.test.outputs.code}
