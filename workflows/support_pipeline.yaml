name: support_pipeline
description: Answer a customer's support message about an order, its delivery status or a refund.
inputs:
  message: {type: string, description: What the customer wrote.}
  mode: {type: string, enum: [auto, model, rules], default: auto}
  model: {type: string, required: false}
_stage: &stage
  on_error: continue   # So that every ending is either `completed` or `failed`.
_common: &common
  message: ${inputs.message}
  model: ${inputs.model}
  by_model: ${steps.received.outputs.by_model}
steps:
  - name: received
    <<: *stage
    tool: agentic_nb.agents.support:receive
    inputs: {message: ${inputs.message}, mode: ${inputs.mode}, model: ${inputs.model}}
  - name: classified
    <<: *stage
    when: ${steps.received.status} == 'succeeded'
    workflow: support/classify.yaml
    inputs: *common
  - name: planning
    <<: *stage
    when: ${steps.classified.status} == 'succeeded'
    workflow: support/plan.yaml
    inputs: {<<: *common, intent: ${steps.classified.outputs.intent}}
  - name: tool_execution
    <<: *stage
    when: ${steps.planning.status} == 'succeeded'
    workflow: support/run_tools.yaml
    inputs: {<<: *common, plan: ${steps.planning.outputs.plan}}
  - name: verifying
    <<: *stage
    when: ${steps.tool_execution.status} == 'succeeded'
    workflow: support/verify.yaml
    inputs: &case
      <<: *common
      intent: ${steps.classified.outputs.intent}
      facts: ${steps.tool_execution.outputs.facts}
  - name: completed
    <<: *stage
    when: ${steps.verifying.status} == 'succeeded'
    workflow: support/respond.yaml
    inputs: *case
  - name: failed
    when: ${steps.completed.status} != 'succeeded'
    assert: false
    message: >-
      ${coalesce(steps.received.error, steps.classified.error, steps.planning.error,
      steps.tool_execution.error, steps.verifying.error, steps.completed.error)}
outputs:
  reply: >-
    ${coalesce(steps.completed.outputs.reply,
    "Sorry, we can't answer this automatically. Our support team will be glad to help.")}
  intent: ${steps.classified.outputs.intent}
  trace: >-
    ${['received']
    + (['classified'] if steps.classified.status == 'succeeded' else [])
    + (['planning'] if steps.planning.status in ['succeeded', 'failed'] else [])
    + (['tool_execution'] if steps.tool_execution.status in ['succeeded', 'failed'] else [])
    + (['verifying'] if steps.verifying.status in ['succeeded', 'failed'] else [])
    + ['completed' if steps.completed.status == 'succeeded' else 'failed']}
