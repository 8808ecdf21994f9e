description: Write the reply to a support message.
model: ${inputs.model}
inputs:
  message: string
  by_model: boolean
  model: {type: string, required: false}
  intent: string
  facts: object
steps:
  - name: by_model
    when: ${inputs.by_model}
    agent: tier2_support_agent
    prompt: >-
      Reply to the customer in three sentences at most, from the facts alone. Promise nothing that
      they don't say. If an order number is needed and missing, ask for it.
    inputs: {message: ${inputs.message}, facts: ${inputs.facts}}
    verify: {python: agentic_nb.agents.support:check_reply}
  - name: by_rules
    when: ${not inputs.by_model}
    python: agentic_nb.agents.support:respond
    inputs: {intent: ${inputs.intent}, facts: ${inputs.facts}}
outputs:
  reply: ${coalesce(steps.by_model.result, steps.by_rules.result)}
