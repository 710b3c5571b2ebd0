"""Each game's own agents, solver and tactics."""
