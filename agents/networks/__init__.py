"""Policy-value networks, and the agents that play by them."""
