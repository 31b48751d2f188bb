"""Our own causal method. docs/scout.md has the reason for each part, and what it earns."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from itertools import chain

import cv2
import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from vodbench.detections import Detections
from vodbench.detectors.base import Detector
from vodbench.files import SHIPPED
from vodbench.frame import Frame
from vodbench.methods.base import Interval, ReadsPixels
from vodbench.methods.following import Leaders
from vodbench.methods.scout.corrector import Corrector, load_refiner
from vodbench.methods.scout.tracks import DoubtedTracks
from vodbench.paths import AnyPath
from vodbench.scaling import grey, size_within
from vodbench.settings import Fraction, PathSetting, Side

_CUT = 12  # the median change in grey level, over a grid of pixels, that no object's motion explains
_GRID_POINTS = 32  # along the longer side


@dataclass(frozen=True)
class Scout(ReadsPixels):
    """Carries boxes by a glance at the flow now and then, and spends a small network on the most doubtful ones."""

    detector: Detector
    interval: Interval  # the longest gap
    corrections: NonNegativeFloat = 1.5  # the budget, in boxes a frame
    least_agreement: Fraction = 0.88  # mean IoU of the network with the detector
    glance_seconds: NonNegativeFloat = 0.125  # the longest time between two looks at the flow
    max_surprise: NonNegativeFloat = 0.03  # above it, the very next frame is looked at
    cuts: bool = True
    size: Side = 640  # the longest side at which flow is measured
    min_score: float = 0.2  # of a box that is tracked
    max_tracks: PositiveInt = 100
    weights: PathSetting = SHIPPED / "lattice_thin.safetensors"

    def weights_file(self) -> AnyPath | None:
        return self.weights if self.corrections else None

    def check_weights(self) -> None:
        load_refiner(self.weights)

    def run(self, frames: Iterator[Frame]) -> Iterator[Detections]:
        corrector = Corrector(self.weights, self.corrections, self.least_agreement)
        key, tracks = next(frames, None), None
        while key is not None:
            yield (found := self.detector.detect(key))
            after = next(frames, None)
            if after is None or self.interval == 1:
                key = after
                continue
            tracks = DoubtedTracks(Leaders(found, self.min_score, self.max_tracks), key, tracks)
            corrector.audit(tracks)
            corrector.correct(tracks)
            key = yield from self._until_next_key(chain([after], frames), tracks, corrector)

    def _until_next_key(
        self, frames: Iterator[Frame], tracks: DoubtedTracks, corrector: Corrector
    ) -> Generator[Detections, None, Frame | None]:
        key = last = tracks.seen_in
        for frame in frames:
            corrector.earn()
            is_due = frame.index - key.index >= self.interval
            next_time, last = 2 * frame.time_s - last.time_s, frame
            can_wait = round(next_time - tracks.seen_in.time_s, 6) <= self.glance_seconds
            if can_wait and tracks.surprise <= self.max_surprise and not is_due:
                yield tracks.boxes_in(frame, tracks.fit).made_by("predicted")
                continue
            if self.cuts and self._is_cut(tracks.seen_in, frame):
                tracks.stop()
                return frame
            tracks.follow_to(frame, self.size)
            if is_due:
                return frame
            corrector.correct(tracks)
            yield tracks.boxes_in(frame, tracks.fit).made_by("flow")
        return None

    def _is_cut(self, before: Frame, after: Frame) -> bool:
        size = size_within(after.width, after.height, self.size)
        step = max(max(size) // _GRID_POINTS, 1)
        changes = cv2.absdiff(*(grey(frame, size)[::step, ::step] for frame in (before, after)))
        return 2 * np.count_nonzero(changes > _CUT) > changes.size
