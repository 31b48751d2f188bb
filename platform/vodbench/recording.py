"""Stored detections, as `score` and the `replay` detector take them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from vodbench.box_table import BoxTable
from vodbench.provenance import WeightsRecord


@dataclass(frozen=True, eq=False)
class Recording:
    boxes: dict[str, BoxTable]  # by video, with the data set's classes
    classes: list[str]  # those of the data set that the detector could have found
    # The rest is known only of a run's folder.
    method: str = "per_frame"
    costs: dict[str, pa.Table] | None = None  # by video, its rows of `frames`
    weights: WeightsRecord = field(default_factory=WeightsRecord)
    seen_in_training: Sequence[str] = ()  # videos
