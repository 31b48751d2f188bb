"""python -m vodbench.datasets.renderer ROOT train|test FRAMES NUMBER..."""

import sys
from pathlib import Path

import cv2

from vodbench.datasets.renderer import render_scene

root, split, frames, *numbers = sys.argv[1:]
cv2.setNumThreads(1)
for number in numbers:
    render_scene(Path(root), "train" if split == "train" else "test", int(number), int(frames))
