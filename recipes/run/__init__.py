"""What surrounds every recipe: settings, the loop, the run folder and the report."""
