"""Weights trained on COCO, and their classes."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

from vodbench.errors import BadInput

# The category ids 1 to 90, ten of which are unused.
COCO_CLASSES: tuple[str, ...] = tuple(FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"][1:])


def download_coco_weights(url: str) -> Path:
    """Keeps the file where effdet and torchvision do, so that they share it. Its name ends with its hash."""
    path = Path(torch.hub.get_dir()) / "checkpoints" / url.rsplit("/", 1)[1]
    if not path.exists():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            torch.hub.download_url_to_file(url, str(path), hash_prefix=path.stem.rsplit("-", 1)[1], progress=False)
        except (OSError, RuntimeError) as error:
            raise BadInput(f"cannot download the COCO weights ({error}). Save {url} as {path}") from error
    return path


def class_names(path: object, count: int, given: Sequence[str] | None) -> Sequence[str] | None:
    """Weights with 90 classes are taken for COCO's. A single class may go unnamed."""
    names = given or (COCO_CLASSES if count == len(COCO_CLASSES) else None)
    if count != (len(names) if names else 1):
        raise BadInput(f"{path}: has {count} classes; name them in order in 'class_names'")
    return names
