"""Readers of data sets as they are distributed, and the renderer of the demo's scenes."""
