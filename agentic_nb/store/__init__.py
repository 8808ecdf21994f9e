"""Durable history: what is kept of a run, how values are packed and compared, and where."""
