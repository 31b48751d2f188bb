"""COCO's AP, with each frame as an image. hotcoco computes it; the tests hold it to pycocotools."""

import numpy as np

from vodbench.box_table import BoxTable
from vodbench.boxes import xyxy_to_xywh
from vodbench.metrics.pooling import Pool
from vodbench.metrics.scores import Scores, mean_of_known

# Each figure's IoU thresholds and area range, as indices into COCO's array of precisions.
_FIGURES: dict[str, tuple[int | slice, int]] = {
    "ap": (slice(None), 0),
    "ap50": (0, 0),
    "ap75": (5, 0),
    "small": (slice(None), 1),
    "medium": (slice(None), 2),
    "large": (slice(None), 3),
}


def score(pool: Pool) -> Scores:
    by_class = {  # one class at a time bounds the memory
        name: _score_class(pool.labels[pool.labels.labels == k], pool.detections[pool.detections.labels == k])
        for k, name in enumerate(pool.classes)
    }
    means = {figure: mean_of_known(found[figure] for found in by_class.values()) for figure in _FIGURES}
    return Scores(means.pop("ap"), {name: found["ap"] for name, found in by_class.items()}, means)


def _score_class(labels: BoxTable, found: BoxTable) -> dict[str, float | None]:
    from hotcoco import COCO, COCOeval  # only this protocol pays for the import

    if not len(labels):
        return dict.fromkeys(_FIGURES)
    images = [{"id": frame, "width": 0, "height": 0} for frame in np.union1d(labels.frames, found.frames).tolist()]
    truth = COCO.from_arrays(
        images,
        [{"id": 1, "name": "object"}],
        image_ids=labels.frames,
        category_ids=np.ones(len(labels), np.int64),
        boxes=xyxy_to_xywh(labels.xyxy),
    )
    results = np.column_stack([found.frames, xyxy_to_xywh(found.xyxy), found.scores, np.ones(len(found))])
    evaluation = COCOeval(truth, truth.load_res(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    precision = np.asarray(evaluation.eval["precision"])[:, :, 0, :, -1]  # IoU, recall, area; 100 a frame
    means = {figure: float(precision[ious, :, area].mean()) for figure, (ious, area) in _FIGURES.items()}
    return {figure: mean if mean >= 0 else None for figure, mean in means.items()}
