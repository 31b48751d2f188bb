"""Seeded traffic scenes with exact tracks, written in UA-DETRAC's layout."""

from vodbench.datasets.renderer.writing import render_scene

__all__ = ["render_scene"]
