"""Rendered scenes as a data set, made on first use and kept in the user's cache."""

import logging
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path
from pydantic import Field

from vodbench.digests import code_digest
from vodbench.errors import BadInput
from vodbench.hardware import core_count
from vodbench.paths import AnyPath
from vodbench.settings import Settings
from vodbench.sources.images import ImageFolder

_log = logging.getLogger(__name__)
_RENDERER = "vodbench.datasets.renderer"


class RenderedScenes(Settings):
    scenes: int = Field(default=4, ge=1, le=9999)
    frames: int = Field(default=64, ge=1, le=99999)


def render(wanted: RenderedScenes, split: str) -> Path:
    """Returns a folder in UA-DETRAC's layout that holds just these scenes."""
    if split not in ("train", "test"):
        raise BadInput(f"rendered scenes have the splits train and test, not '{split}'")
    root = user_cache_path("vodbench") / f"{split}-{wanted.scenes}x{wanted.frames}-{code_digest(_RENDERER)[:8]}"
    root.mkdir(parents=True, exist_ok=True)
    with FileLock(root / ".lock"):
        # A scene's labels are written last, so they mark it as whole.
        done = {int(file.stem.rsplit("_", 1)[1]) for file in root.glob("DETRAC-*/MVI_*.xml")}
        if missing := [str(number) for number in range(wanted.scenes) if number not in done]:
            _log.info("Rendering %d scenes of %d frames into %s", len(missing), wanted.frames, root)
            _in_parallel([str(root), split, str(wanted.frames)], missing)
    return root


def rendered_here(wanted: RenderedScenes, split: str, images: AnyPath) -> ImageFolder:
    """The same scene's images on this machine, for a folder in another's cache."""
    return ImageFolder(render(wanted, split) / images.parent.name / images.name, 1)


def _in_parallel(arguments: list[str], numbers: list[str]) -> None:
    """Commands, not a process pool, which would import the calling script again."""
    count = min(core_count(), len(numbers))
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", _RENDERER, *arguments]
    processes = [subprocess.Popen([*command, *numbers[k::count]], env=environment) for k in range(count)]
    if {process.wait() for process in processes} != {0}:
        raise RuntimeError("rendering failed")
