"""The boxes that a propagation network learns to start from: a detector's, or else jittered labels."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, PlainSerializer, ValidationInfo

from vodbench.arrays import Floats, Ints
from vodbench.boxes import iou_matrix
from vodbench.detections import Detections
from vodbench.detectors.kinds import DetectorSettings, ModelSettings, parse_detector
from vodbench.detectors.model import ModelDetector
from vodbench.hardware import Device
from vodbench.progress import Progress
from vodbench.provenance import SeenVideo
from vodbench.settings import folder_of
from vodbench.store.recordings import open_recording
from vodbench.training.material import Clip

UNLABELLED = -1
_LEAST_SCORE, _MOST_BOXES = 0.05, 64
_MATCH_IOU = 0.5


def _parse(given: Any, info: ValidationInfo) -> Any:
    return parse_detector(given, folder_of(info)) if isinstance(given, dict) else given


def _describe(settings: DetectorSettings | None) -> dict[str, Any] | None:
    return settings.describe() if settings else None


# Written as in an experiment file
KeyDetector = Annotated[DetectorSettings | None, BeforeValidator(_parse), PlainSerializer(_describe)]


class KeyBoxes:
    """A detector's confident boxes on the training frames."""

    def __init__(self, settings: DetectorSettings, frames: Sequence[tuple[Clip, int]], device: Device) -> None:
        self.inherited: Sequence[SeenVideo] = ()
        datasets = dict.fromkeys(clip.dataset for clip, _ in frames)
        if isinstance(settings, ModelSettings):
            model = settings.load(device)
            self.inherited = model.provenance.trained_on
            detectors = {dataset: ModelDetector(model, dataset.classes, settings.classes) for dataset in datasets}
        else:
            options = settings.config, settings.classes, settings.allow_missing
            stored = {dataset: open_recording(settings.path, dataset, *options).boxes for dataset in datasets}
        self.boxes: list[Detections] = []
        with Progress(len(frames), "frames detected") as progress:
            for clip, frame in frames:
                if isinstance(settings, ModelSettings):
                    found = detectors[clip.dataset].detect(clip.video.frame(frame))
                else:
                    found = stored[clip.dataset][clip.video.name].in_frame(frame)
                best = np.argsort(-found.scores, kind="stable")[:_MOST_BOXES]
                self.boxes.append(found[best[found.scores[best] >= _LEAST_SCORE]])
                progress.advance(1)


def best_labels(xyxy: Floats, labels: Floats) -> Ints:
    """The row of the label that each box overlaps most, or UNLABELLED."""
    overlap = np.column_stack([iou_matrix(xyxy, labels), np.full(len(xyxy), _MATCH_IOU)])
    rows = overlap.argmax(axis=1)
    return np.where(rows < len(labels), rows, UNLABELLED)
