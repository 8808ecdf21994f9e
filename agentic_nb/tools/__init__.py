"""Tools: what one is, how it is found, and the ones that we ship."""
