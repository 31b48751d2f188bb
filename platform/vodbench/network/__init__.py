"""The one wrapper that every network runs through."""
