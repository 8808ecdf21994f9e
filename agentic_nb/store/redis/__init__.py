"""A store and a board in Redis, for processes on any number of machines."""
