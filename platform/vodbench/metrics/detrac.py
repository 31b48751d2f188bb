"""UA-DETRAC's AP at IoU 0.7, over all sequences and by weather."""

import numpy as np

from vodbench.arrays import Mask
from vodbench.metrics.matching import UNMATCHED, match
from vodbench.metrics.pooling import Pool
from vodbench.metrics.scores import Scores, all_point_ap, mean_of_known

_IOU = 0.7


def score(pool: Pool) -> Scores:
    rankings = pool.rankings()
    hits = match(pool, rankings, np.full(len(pool.labels), _IOU), extra=0.0) != UNMATCHED
    found_in, labelled_in = pool.video_of(pool.detections.frames), pool.video_of(pool.labels.frames)

    def class_aps(videos: Mask) -> list[float | None]:
        counts = np.bincount(pool.labels.labels[videos[labelled_in]], minlength=len(pool.classes))
        ranked_hits = (hits[rows[videos[found_in[rows]]]].astype(np.float64) for rows in rankings)
        return [all_point_ap(hit, 1 - hit, n) for hit, n in zip(ranked_hits, counts, strict=True)]

    per_class = class_aps(np.ones(len(pool.videos), bool))
    subsets = {
        weather: mean_of_known(class_aps(np.array([video.weather == weather for video in pool.videos])))
        for weather in sorted({video.weather for video in pool.videos if video.weather})
    }
    return Scores(mean_of_known(per_class), dict(zip(pool.classes, per_class, strict=True)), subsets)
