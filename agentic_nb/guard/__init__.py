"""Who may approve what, and what must never be shown."""
