"""PUCT that proves wins and losses, with a compiled evaluator or with a network that rates leaves in batches."""
