description: Tell what a support message is about.
model: ${inputs.model}
inputs:
  message: string
  by_model: boolean
  model: {type: string, required: false}
steps:
  - name: by_model
    when: ${inputs.by_model}
    agent: tier1_classifier
    prompt: Is this customer asking where an order is, asking about a refund or a return, or neither?
    inputs: {message: ${inputs.message}}
    outputs: {intent: [order_status, refund, other]}
  - name: by_rules
    when: ${not inputs.by_model}
    python: agentic_nb.agents.support:classify
    inputs: {message: ${inputs.message}}
outputs:
  intent: ${coalesce(steps.by_model.outputs.intent, steps.by_rules.outputs.intent)}
