"""Environments with the opponent inside."""
