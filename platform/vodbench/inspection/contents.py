"""Counts and distributions of a data set's labels."""

from dataclasses import replace
from typing import Any

import numpy as np

from vodbench.arrays import Floats, Ints
from vodbench.box_table import BoxTable
from vodbench.boxes import area
from vodbench.footage import Dataset
from vodbench.metrics.judging import SIZES
from vodbench.metrics.motion import SPEEDS, motion_iou
from vodbench.metrics.pooling import Pool

_BINS = 30


def unfiltered_pool(dataset: Dataset) -> Pool:
    """With the labels in ignored regions too."""
    videos = [replace(video, ignored_regions=np.empty((0, 4))) for video in dataset.videos]
    return Pool.of(dataset.classes, videos, [BoxTable.empty()] * len(videos))


def contents(pool: Pool) -> dict[str, Any]:
    labels, (rows, tracks) = pool.labels, pool.track_order
    areas, motion = area(labels.xyxy), motion_iou(pool)[rows]
    first_frames = labels.frames[rows[np.diff(tracks, prepend=-1) > 0]]
    entries = np.count_nonzero(~np.isin(first_frames, pool.offsets))
    seconds = sum(video.length / video.fps for video in pool.videos)
    per_class = np.bincount(labels.labels, minlength=len(pool.classes)).tolist()
    return {
        "videos": len(pool.videos),
        "frames": pool.frame_count,
        "seconds": seconds,
        "frame_sizes": sorted({f"{video.width}x{video.height}" for video in pool.videos}),
        "boxes": len(labels),
        "unscored_boxes": sum(len(video.unscored) + len(video.crowds) for video in pool.videos),
        "tracks": len(first_frames),
        "classes": list(pool.classes),
        "boxes_by_class": dict(zip(pool.classes, per_class, strict=True)),
        "sizes": _shares(areas, SIZES),
        "motion": _shares(motion, SPEEDS),
        "entries_per_second": entries / seconds if len(rows) else None,
        "distributions": {
            "object_side_px": _distribution(np.sqrt(areas)),
            "motion_iou": _distribution(motion),
            "track_frames": _distribution(np.bincount(tracks)),
            "boxes_per_frame": _distribution(np.diff(pool.label_starts) if len(labels) else np.empty(0)),
        },
    }


def _shares(values: Floats, ranges: dict[str, Any]) -> dict[str, float | None]:
    """A value on a boundary counts once."""
    names = sorted(ranges, key=ranges.__getitem__)
    groups = np.searchsorted([ranges[name][1] for name in names[:-1]], values, side="right")
    return {name: float((groups == names.index(name)).mean()) if len(values) else None for name in ranges}


def _distribution(values: Floats | Ints) -> dict[str, Any] | None:
    if not len(values):
        return None
    few_wholes = values.dtype.kind == "i" and np.ptp(values) <= 2 * _BINS
    counts, edges = np.histogram(values, np.arange(values.min(), values.max() + 2) - 0.5 if few_wholes else _BINS)
    marks = dict(
        zip(("min", "p5", "median", "p95", "max"), np.percentile(values, [0, 5, 50, 95, 100]).tolist(), strict=True)
    )
    return marks | {"mean": float(values.mean()), "counts": counts.tolist(), "edges": edges.tolist()}
