"""The measures beside AP. docs/measures.md defines each."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from vodbench.arrays import Floats, Ints, Mask
from vodbench.box_table import BoxTable
from vodbench.footage import Dataset
from vodbench.metrics.average_precision import NO_GROUP
from vodbench.metrics.diagnosis import Diagnosis, ErrorKind, OperatingPoint
from vodbench.metrics.judging import Judged
from vodbench.metrics.over_time import average_delay, flicker
from vodbench.metrics.streaming import Schedule

Figures = dict[str, float | None]

_EXACT_DISTANCES = 32  # further ones go into bins that double
_NODES = ("key", "middle", "quarter", "rest")
_WORST_FRAMES, _FRAMES_APART = 4, 30


class BadFrame(BaseModel, frozen=True):
    video: str
    frame: int
    missed: int
    false: int


class Measures(BaseModel):
    by_size: Figures = {}
    by_motion: Figures = {}
    by_video: Figures = {}
    operating_point: OperatingPoint | None = None
    errors: dict[str, ErrorKind] = {}
    flicker: float | None = None
    delay_frames: float | None = None
    worst_frames: list[BadFrame] = []
    # The rest need a run's table of frames.
    by_key_distance: Figures = {}
    by_source: Figures = {}
    by_node: Figures = {}  # these two are for methods that look ahead to the next key frame
    middle_by_motion: Figures = {}
    streaming_ap: float | None = None
    latency_ms_p95: float | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    """A config's frames, in the order of the data set's videos."""

    sources: Ints  # indices into `source_names`
    source_names: list[str]
    newest_read: Ints  # within the video
    ms: Floats | None  # None unless all of the work was timed, on one kind of hardware
    may_skip: bool


def measure(judged: Judged) -> Measures:
    pool = judged.pool
    if not len(pool.labels):
        return Measures()
    diagnosis, names = Diagnosis(pool), [video.name for video in pool.videos]
    threshold = diagnosis.best_threshold()
    return Measures(
        by_size=judged.by_size,
        by_motion=judged.by_motion,
        by_video=dict(zip(names, judged.by_frames(pool.frame_videos, len(names)), strict=True)),
        operating_point=diagnosis.operating_point(threshold),
        errors=diagnosis.errors(threshold),
        flicker=flicker(diagnosis, threshold),
        delay_frames=average_delay(diagnosis),
        worst_frames=_worst_frames(diagnosis, threshold),
    )


def measure_run(judged: Judged, dataset: Dataset, boxes: Mapping[str, BoxTable], timeline: Timeline) -> Measures:
    """`judged` is of that data set and those boxes."""
    measures, names = measure(judged), timeline.source_names
    if len(judged.pool.labels):
        measures.by_source = dict(zip(names, judged.by_frames(timeline.sources, len(names)), strict=True))
        is_key = np.array([name == "key" for name in names])[timeline.sources]
        measures.by_key_distance = _by_key_distance(judged, is_key)
        between_keys = is_key[judged.pool.offsets[:-1]].all() and is_key[judged.pool.offsets[1:] - 1].all()
        if between_keys and not is_key.all():
            nodes = _nodes(is_key)
            measures.by_node = dict(zip(_NODES, judged.by_frames(nodes, len(_NODES)), strict=True))
            measures.middle_by_motion = judged.by_motion_in(nodes == _NODES.index("middle"))
    if timeline.ms is not None:
        ends = judged.pool.offsets[1:-1]
        ms, newest = np.split(timeline.ms, ends), np.split(timeline.newest_read, ends)
        schedules = {
            video.name: Schedule.of(own_ms, own_newest, video.fps, timeline.may_skip)
            for video, own_ms, own_newest in zip(dataset.videos, ms, newest, strict=True)
        }
        at_hand = {name: schedule.boxes_at_hand(boxes[name]) for name, schedule in schedules.items()}
        measures.streaming_ap = Judged.of(dataset, at_hand, judged.protocol).ap
        measures.latency_ms_p95 = float(np.percentile(np.concatenate([s.delays_ms for s in schedules.values()]), 95))
    return measures


def _nodes(is_key: Mask) -> Ints:
    nodes = np.where(is_key, 0, len(_NODES) - 1)
    for level in range(1, len(_NODES) - 1):
        filled = np.flatnonzero(nodes < level)
        nodes[((filled[:-1] + filled[1:]) // 2)[np.diff(filled) >= 2]] = level
    return nodes


def _by_key_distance(judged: Judged, is_key: Mask) -> Figures:
    pool, frames = judged.pool, np.arange(judged.pool.frame_count)
    last_key = np.maximum.accumulate(np.where(is_key, frames, -1))
    ends = np.concatenate([np.arange(_EXACT_DISTANCES), _EXACT_DISTANCES * 2 ** np.arange(20)])
    groups = np.where(last_key >= pool.offsets[pool.frame_videos], np.searchsorted(ends, frames - last_key), NO_GROUP)
    count = int(groups.max()) + 1
    names = [str(end) if end <= _EXACT_DISTANCES else f"{end // 2 + 1}-{end}" for end in ends[:count].tolist()]
    return dict(zip(names, judged.by_frames(groups, count), strict=True))


def _worst_frames(diagnosis: Diagnosis, threshold: float) -> list[BadFrame]:
    pool, (found, false) = diagnosis.pool, diagnosis.at(threshold)
    missed = np.bincount(pool.labels.frames[~found], minlength=pool.frame_count)
    wrong = np.bincount(pool.detections.frames[false], minlength=pool.frame_count)
    faults, worst = missed + wrong, list[BadFrame]()
    while len(worst) < _WORST_FRAMES and faults.any():
        video = pool.frame_videos[frame := int(faults.argmax())]
        start, stop = pool.offsets[video : video + 2]
        name = pool.videos[video].name
        worst.append(BadFrame(video=name, frame=frame - start, missed=missed[frame], false=wrong[frame]))
        faults[max(start, frame - _FRAMES_APART) : min(stop, frame + _FRAMES_APART)] = 0  # they look much the same
    return worst
