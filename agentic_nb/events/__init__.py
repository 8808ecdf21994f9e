"""A run is a stream of events, and its state is a fold over them."""
