"""Runs configs over videos, and measures them."""
