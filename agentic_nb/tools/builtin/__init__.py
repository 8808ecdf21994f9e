"""The tools that we ship. A docstring here is also what a model reads of its tool."""
