"""agentic_nb beside its peers, through public APIs, with every result checked."""
