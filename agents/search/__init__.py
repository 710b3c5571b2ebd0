"""Searches that play any board game."""
