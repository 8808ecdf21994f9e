RECORD_TYPE = "application/vnd.agentic-nb.run+json"
SCORES_MARK = "<!-- scores of run {} -->"  # An evaluation's HTML starts so, for `export` to find.

__version__ = "0.1.0"
