"""The result of scoring, and the arithmetic that protocols share."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vodbench.arrays import Floats


@dataclass(frozen=True)
class Scores:
    """APs from 0 to 1. One is None where there are no labels to measure it on."""

    ap: float | None
    per_class: dict[str, float | None]
    subsets: dict[str, float | None]


def all_point_ap(hits: Floats, false_alarms: Floats, label_count: int) -> float | None:
    """AP from each detection's weight as a true and as a false positive, in order of falling score."""
    if label_count == 0:
        return None
    true, false = np.cumsum(hits), np.cumsum(false_alarms)
    at_hits = hits > 0  # recall rises only here, and precision peaks only here
    precision = true[at_hits] / (true[at_hits] + false[at_hits])
    return float(np.maximum.accumulate(precision[::-1]).sum() / label_count)


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None
