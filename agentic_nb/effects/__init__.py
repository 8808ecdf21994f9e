"""The one door to the world outside a run."""
