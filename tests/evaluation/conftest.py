import pytest


@pytest.fixture
def priced(model, setenv):
    """Each call costs $0.015."""
    setenv(AGENTIC_MODELS='{"openai:test": {"price": {"input": 1000, "output": 1000}}}')
    return model
