"""The processes that carry out a server's runs, so that no step can freeze or crash the server."""
