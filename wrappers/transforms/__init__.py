"""Changes to observations and actions."""
