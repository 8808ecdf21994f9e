name: consensus_review
description: Have several reviewers judge a change apart from each other, and vote on it.
inputs:
  code: {type: string, description: A file's text or a diff.}
  reviewers: {type: integer, default: 5}
  min_agreement: {type: number, default: 0.6, description: The share of them that must agree.}
steps:
  - name: usable
    assert: ${inputs.reviewers >= 1 and 0 <= inputs.min_agreement <= 1}
    message: It takes at least one reviewer, and a min_agreement from 0 to 1.
  - name: review
    depends_on: usable
    for_each: ${range(inputs.reviewers)}
    agent: tier2_reviewer
    prompt: Should this be merged as it is? Give your main reason, then your verdict.
    inputs: {code: ${inputs.code}}
    outputs: {reason: string, verdict: [approve, request_changes]}
  - name: vote
    agent: tier0_consensus
    inputs: {samples: ${steps.review.outputs.verdict}, min_agreement: ${inputs.min_agreement}}
outputs:
  verdict: ${steps.vote.outputs.winner if steps.vote.outputs.meets_threshold else 'no_consensus'}
  agreement: ${steps.vote.outputs.agreement}
  votes: ${steps.vote.outputs.votes}
  reasons: ${steps.review.outputs.reason}
