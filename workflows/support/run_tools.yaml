description: Make the planned look-ups. A model may then make more.
model: ${inputs.model}
inputs:
  message: string
  by_model: boolean
  model: {type: string, required: false}
  plan: object
steps:
  - name: orders
    for_each: ${inputs.plan.order_ids}
    tool: order_status
    inputs: {order_id: ${item}}
    retry: &patiently {attempts: 2, delay: 200ms}
  - name: policy
    when: ${inputs.plan.needs_policy}
    tool: refund_policy
    retry: *patiently
  - name: by_model
    when: ${inputs.by_model}
    agent: tier1_researcher
    tools: [refund_policy]   # Not order_status: a message must not talk it into others' orders.
    max_turns: 3
    prompt: >-
      If the customer needs the refund policy for the goods in an order, look it up, and quote it.
      If these facts are enough, say only that.
    inputs: {message: ${inputs.message}, orders: ${steps.orders.result}, policy: ${steps.policy.result}}
    retry: *patiently
outputs:
  facts:
    orders: ${steps.orders.result}
    policy: ${steps.policy.result}
    notes: ${steps.by_model.result}
