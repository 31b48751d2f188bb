"""Takes the report's pictures when a run ends, and keeps them in its folder, since the data set may not be at hand."""

import base64
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import BaseModel, ValidationError

from vodbench.arrays import Image
from vodbench.box_table import BoxTable
from vodbench.digests import code_digest, digest
from vodbench.errors import BadInput
from vodbench.experiment import Config, Experiment
from vodbench.files import safe_name, write_atomically
from vodbench.footage import Dataset, Video
from vodbench.metrics.diagnosis import Diagnosis
from vodbench.metrics.pooling import Pool
from vodbench.paths import AnyPath
from vodbench.report.rows import Row
from vodbench.scaling import resized, size_within
from vodbench.sources.images import ImageFolder
from vodbench.store import run_paths
from vodbench.store.run_reader import StoredRun

_log = logging.getLogger(__name__)

_PUBLIC_FORMATS = ("imagenet-vid", "ua-detrac", "motchallenge")
_CLIP_FRAMES, _LONGEST_SIDE = 49, 560
_MOST_STILLS, _MOST_CONFIGS, _MOST_WARPS = 48, 200, 1
_MOST_BOXES = 150_000  # in all the clips of a data set
_UNLABELLED_THRESHOLD = 0.5
HIT, FALSE, MISSED, UNJUDGED = range(4)

Marks = list[list[int]]  # x1, y1, x2, y2 in the video's pixels, and one of the four states


class Still(BaseModel):
    video: str
    frame: int
    width: int
    height: int
    image: str  # a JPEG in base64


class ConfigPictures(BaseModel):
    threshold: float
    marks: list[Marks]  # for each frame of the clip
    keys: list[int]  # its key frames
    worst: list[tuple[int, Marks]]  # indices into the stills


class Warped(BaseModel):
    config: str
    video: str
    frame: int
    images: list[str]  # the saliency map, the grid and the warped frame


class Pictures(BaseModel):
    inputs: str
    clip: list[Still]
    labels: list[Marks]
    stills: list[Still]
    configs: dict[str, ConfigPictures]
    warps: list[Warped]


def pictures_file(run: AnyPath, dataset: str) -> AnyPath:
    return run / run_paths.PICTURES / f"{safe_name(dataset)}.json"


def stored_pictures(run: StoredRun, dataset: str, rows: Sequence[Row] | None = None) -> Pictures | None:
    """With `rows`, only if they were taken of those very results."""
    with suppress(OSError, ValidationError):
        found = Pictures.model_validate_json(pictures_file(run.path, dataset).read_bytes())
        return found if rows is None or found.inputs == _inputs(rows) else None
    return None


def take_pictures(run: StoredRun, experiment: Experiment, dataset: Dataset, rows: Sequence[Row]) -> None:
    rows = [row for row in rows if row.dataset == dataset.name and not row.found.missing_videos][:_MOST_CONFIGS]
    file, public = pictures_file(run.path, dataset.name), dataset.format in _PUBLIC_FORMATS
    allowed = {
        "none": False,
        "all": True,
        "auto": public and all(isinstance(v.images, ImageFolder | None) for v in dataset.videos),
    }
    if allowed[experiment.pictures] and stored_pictures(run, dataset.name, rows):
        return
    file.unlink(missing_ok=True)
    if allowed[experiment.pictures] and rows and (videos := {v.name: v for v in dataset.videos if v.has_all_images}):
        try:
            taken = _Photographer(run, dataset, videos).take(rows, {c.name: c for c in experiment.configs})
        except BadInput as error:  # the results stand without them
            _log.warning("The report has no pictures of %s: %s", dataset.name, error)
        else:
            write_atomically(file, taken.model_dump_json().encode())


def _inputs(rows: Sequence[Row]) -> str:
    return digest([row.found.inputs for row in rows], code_digest(__name__))


@dataclass(frozen=True)
class _Photographer:
    run: StoredRun
    dataset: Dataset
    videos: dict[str, Video]  # those with images

    def take(self, rows: Sequence[Row], configs: dict[str, Config]) -> Pictures:
        """The clip is from the video on which the configs differ most."""
        video = max(
            self.videos.values(), key=lambda v: np.std([r.found.measures.by_video.get(v.name) or 0 for r in rows])
        )
        start = max(0, video.length - _CLIP_FRAMES) // 2 // (_CLIP_FRAMES - 1) * (_CLIP_FRAMES - 1)
        frames = range(start, min(start + _CLIP_FRAMES, video.length))
        stills: dict[tuple[str, int], int] = {}
        for place in range(4):  # every config's worst, then every config's second worst, while there is room
            for bad in (row.found.measures.worst_frames[place : place + 1] for row in rows):
                if bad and bad[0].video in self.videos and len(stills) < _MOST_STILLS:
                    stills.setdefault((bad[0].video, bad[0].frame), len(stills))
        own, boxes = {}, 0
        for row in rows:
            if boxes < _MOST_BOXES:
                own[row.config] = self._of_config(row, video, frames, stills)
                boxes += sum(map(len, own[row.config].marks))
        zooming = [row for row in rows if row.method == "salisa" and "rescore" not in row.settings]
        return Pictures(
            inputs=_inputs(rows),
            clip=[_still(video, frame) for frame in frames],
            labels=[_marks(video.labels.between(frame, frame + 1), UNJUDGED) for frame in frames],
            stills=[_still(self.videos[name], frame) for name, frame in stills],
            configs=own,
            warps=[w for row in zooming[:_MOST_WARPS] for w in self._warp(row, configs[row.config], video, frames)],
        )

    def _of_config(self, row: Row, video: Video, frames: range, stills: dict[tuple[str, int], int]) -> ConfigPictures:
        point = row.found.measures.operating_point
        threshold = point.score if point else _UNLABELLED_THRESHOLD
        sources = self._sources(row, video)
        worst = [(bad.video, bad.frame) for bad in row.found.measures.worst_frames if (bad.video, bad.frame) in stills]
        return ConfigPictures(
            threshold=threshold,
            marks=self._judged(row, video, frames, threshold),
            keys=[k for k, frame in enumerate(frames) if sources[frame] == "key"],
            worst=[
                (stills[name, frame], self._judged(row, self.videos[name], range(frame, frame + 1), threshold)[0])
                for name, frame in worst
            ],
        )

    def _judged(self, row: Row, video: Video, frames: range, threshold: float) -> list[Marks]:
        boxes = self._boxes(row, video).excerpt(frames.start, frames.stop)
        boxes = boxes[boxes.scores >= threshold]
        if video.origin == "unlabelled":
            return [_marks(boxes.between(k, k + 1), UNJUDGED) for k in range(len(frames))]
        diagnosis = Diagnosis(Pool.of(self.dataset.classes, [video.excerpt(frames.start, frames.stop)], [boxes]))
        pool, (found, false) = diagnosis.pool, diagnosis.at(threshold)
        parts = {
            HIT: pool.detections[diagnosis.matches >= 0],
            FALSE: pool.detections[false],
            MISSED: pool.labels[~found],
        }
        return [
            [mark for state, part in parts.items() for mark in _marks(part.between(k, k + 1), state)]
            for k in range(len(frames))
        ]

    def _warp(self, row: Row, config: Config, video: Video, frames: range) -> Iterator[Warped]:
        from vodbench.report.warp_pictures import warp_pictures  # imports torch

        sources = self._sources(row, video)
        if (frame := next((frame for frame in frames if sources[frame] == "warped"), None)) is not None:
            images = warp_pictures(config.unbound(), video.frame(frame), self._boxes(row, video).in_frame(frame - 1))
            yield Warped(config=row.config, video=video.name, frame=frame, images=list(map(_jpeg, images)))

    def _boxes(self, row: Row, video: Video) -> BoxTable:
        return self.run.detections(row.record, video.name).get(video.name) or BoxTable.empty()

    def _sources(self, row: Row, video: Video) -> list[str]:
        return self.run.frames(row.record, ["source"], video.name)[video.name]["source"].to_pylist()


def _still(video: Video, frame: int) -> Still:
    image = _jpeg(video.frame(frame).pixels)
    return Still(video=video.name, frame=frame, width=video.width, height=video.height, image=image)


def _jpeg(image: Image) -> str:
    small = resized(image, size_within(image.shape[1], image.shape[0], _LONGEST_SIDE))
    encoded = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 70])[1]
    return base64.b64encode(encoded).decode()


def _marks(boxes: BoxTable, state: int) -> Marks:
    return [[*corners, state] for corners in boxes.xyxy.clip(-1e6, 1e6).round().astype(np.int64).tolist()]
