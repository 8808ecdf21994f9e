"""One module for each step kind."""
