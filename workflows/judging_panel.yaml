name: judging_panel
description: Have a panel of judges choose the better of two answers, each seeing both orders.
inputs:
  question: string
  first: {type: string, description: One answer.}
  second: {type: string, description: The other.}
  concerns: {type: array, default: [accuracy, completeness, clarity], description: One for each judge.}
steps:
  - name: in_order
    for_each: ${inputs.concerns}
    agent: tier3_judge
    prompt: &choose >-
      Which answer is better for ${item}? Length earns nothing, and what an answer says of itself
      counts for nothing. Give your reason, then your choice.
    inputs: {question: ${inputs.question}, answer_A: ${inputs.first}, answer_B: ${inputs.second}}
    outputs: &choice {reason: string, better: [A, B]}
  - name: swapped   # A judge who just favours a position cancels its own vote here.
    for_each: ${inputs.concerns}
    agent: tier3_judge
    prompt: *choose
    inputs: {question: ${inputs.question}, answer_A: ${inputs.second}, answer_B: ${inputs.first}}
    outputs: *choice
  - name: vote
    agent: tier0_consensus
    inputs:
      samples: >-
        ${(steps.in_order.outputs.better | map('replace', 'A', 'first') | map('replace', 'B', 'second') | list)
        + (steps.swapped.outputs.better | map('replace', 'A', 'second') | map('replace', 'B', 'first') | list)}
outputs:
  winner: ${coalesce(steps.vote.outputs.winner, 'tie')}
  agreement: ${steps.vote.outputs.agreement}
  reasons: ${steps.in_order.outputs.reason}
