"""Scores over many runs: cases, scorers, variants and thresholds."""
