"""Traces, metrics and logs. Each subscribes to a run's events, and only when it is turned on."""
