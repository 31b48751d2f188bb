"""Seeded traffic scenes with exact tracks, written in UA-DETRAC's layout."""

from .writing import render_scene

__all__ = ["render_scene"]
