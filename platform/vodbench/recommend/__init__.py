"""Finds the config to run on a user's own cameras, and how many of them a machine can serve."""
