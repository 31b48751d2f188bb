"""Recommends a config for a user's own cameras."""
