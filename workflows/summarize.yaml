name: summarize
description: Summarize each document, then combine the summaries into one.
inputs:
  documents: {type: array, description: The texts to summarize.}
  audience: {type: string, default: a busy colleague}
steps:
  - name: usable
    assert: ${inputs.documents | length > 0}
    message: There are no documents to summarize.
  - name: each
    depends_on: usable
    for_each: ${inputs.documents}
    agent: tier1_summarizer
    retry: {attempts: 2, delay: 1s}
    prompt: Summarize this document in three sentences at most. Keep its names and figures.
    inputs: {document: ${item}}
  - name: combine
    agent: tier2_editor
    retry: {attempts: 2, delay: 1s}
    prompt: |
      Combine these summaries into one for ${inputs.audience}. Say where they disagree.
      {% for summary in steps.each.result %}
      ${loop.index}. ${summary}
      {% endfor %}
outputs:
  summary: ${steps.combine.result}
  summaries: ${steps.each.result}
