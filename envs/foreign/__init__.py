"""Games that were written for another library, or in plain Python."""
