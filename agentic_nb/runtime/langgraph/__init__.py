"""`Workflow.to_langgraph`."""
