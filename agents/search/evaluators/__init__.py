"""What the shared searches ask of a game, and the answers that follow from its rules alone."""
