name: ticket_triage
description: Triage a ticket. Give it a team and a priority, and draft the first response.
inputs:
  ticket: {type: string, description: The ticket's text.}
steps:
  - name: assign
    agent: tier1_dispatcher
    prompt: >-
      Which team should take this ticket? billing: charges and refunds. technical: faults and how-to.
      account: signing in and personal data. sales: plans and quotes.
    inputs: {ticket: ${inputs.ticket}}
    outputs: {team: [billing, technical, account, sales]}
  - name: prioritize
    agent: tier1_dispatcher
    prompt: >-
      Sum up the ticket in one line, and give its priority. urgent: money, data or security is at
      risk now. high: the customer can't work. normal: there is a way round. low: a question or a wish.
    inputs: {ticket: ${inputs.ticket}}
    outputs: {summary: string, priority: [urgent, high, normal, low]}
  - name: respond
    agent: tier2_support_agent
    prompt: >-
      Write a first response in two sentences. Say that the ${steps.assign.outputs.team} team has the
      ticket, and ask for the one fact that would help most. Promise no date and no outcome.
    inputs: {ticket: ${inputs.ticket}}
outputs:
  team: ${steps.assign.outputs.team}
  priority: ${steps.prioritize.outputs.priority}
  summary: ${steps.prioritize.outputs.summary}
  response: ${steps.respond.result}
