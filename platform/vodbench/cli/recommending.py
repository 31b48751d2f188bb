"""`recommend`."""
