"""Runs a graph of steps. It knows no step kind, no model and no Jupyter."""
