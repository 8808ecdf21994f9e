description: Choose what to look up for a support message.
model: ${inputs.model}
inputs:
  message: string
  by_model: boolean
  model: {type: string, required: false}
  intent: string
steps:
  - name: by_model
    when: ${inputs.by_model}
    agent: tier1_dispatcher
    prompt: >-
      List the order numbers that the customer names, as digits, and no others.
      Say whether an answer needs the refund policy.
    inputs: &case {message: ${inputs.message}, intent: ${inputs.intent}}
    outputs:
      order_ids: {type: array, items: {type: string}, maxItems: 10}
      needs_policy: boolean
  - name: by_rules
    when: ${not inputs.by_model}
    python: agentic_nb.agents.support:plan
    inputs: *case
outputs:
  plan: ${coalesce(steps.by_model.result, steps.by_rules.result)}
