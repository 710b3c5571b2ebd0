"""Each game's own wrappers."""
