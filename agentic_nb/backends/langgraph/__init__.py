"""LangGraph as an engine."""
