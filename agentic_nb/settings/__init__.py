"""What the environment, `.env` and `agentic.toml` say."""
