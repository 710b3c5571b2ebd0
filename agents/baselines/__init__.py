"""The fixed opponents. A change may make them faster, but never stronger or weaker, so that scores stay comparable."""
