"""What the recipes that learn from their own search share."""
