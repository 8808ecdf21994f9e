description: Check that the facts allow an answer, and escalate if they don't.
model: ${inputs.model}
inputs:
  message: string
  by_model: boolean
  model: {type: string, required: false}
  intent: string
  facts: object
steps:
  - name: by_rules   # Whatever a model would say.
    description: Answer this customer.
    python: agentic_nb.agents.support:gather
    inputs: {message: ${inputs.message}, intent: ${inputs.intent}, facts: ${inputs.facts}}
    verify: {python: agentic_nb.agents.support:check_facts, max_rounds: 0}
  - name: by_model
    when: ${inputs.by_model}
    depends_on: by_rules
    description: Gather the facts that an answer to this customer needs.
    python: agentic_nb.agents.support:gather
    inputs: {message: ${inputs.message}, facts: ${inputs.facts}}
    verify:
      agent: tier2_validator
      prompt: >-
        The facts are enough for a true and helpful reply to the message. A reply may say that an
        order was not found, or ask for its number.
      max_rounds: 0
