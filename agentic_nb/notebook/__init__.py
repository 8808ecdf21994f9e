"""The magics and the live canvas."""
