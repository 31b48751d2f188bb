"""Stored detections, as `score` and the `replay` detector take them."""

from dataclasses import dataclass

import pyarrow as pa

from vodbench.box_table import BoxTable
from vodbench.provenance import Provenance


@dataclass(frozen=True, eq=False)
class Recording:
    boxes: dict[str, BoxTable]  # by video, with the data set's classes
    classes: list[str]  # those of the data set that the detector could have found
    provenance: Provenance
    costs: dict[str, pa.Table] | None = None  # by video, the rows of `frames` of the run that made the boxes
    method: str = "per_frame"  # of that run's config
