"""How a model is briefed, and how its replies are held to account."""
