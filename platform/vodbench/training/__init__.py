"""One training loop, and the parts that it can train."""
