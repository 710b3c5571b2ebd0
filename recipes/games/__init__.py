"""Each game's own presets."""
