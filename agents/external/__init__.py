"""Outside programs and formats."""
