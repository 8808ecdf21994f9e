"""From YAML to a validated, immutable definition. Loading runs nothing that a file names."""
