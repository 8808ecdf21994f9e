RECORD_TYPE = "application/vnd.agentic-nb.run+json"

__version__ = "0.1.0"
