"""`Workflow` and `Run`: where settings, the engine and the step kinds are put together."""
