- id: agentic-nb-validate
  name: Validate agentic_nb workflows
  description: Checks workflow cells and workflow files, without running anything.
  entry: agentic-nb validate
  language: python
  files: (\.ipynb|(^|/)workflows/[^/]+\.ya?ml)$
