"""Pictures and text of a run's state. None of it needs a kernel."""
