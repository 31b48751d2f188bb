import contextlib
import io
from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from factories import boxes, dataset_of, video_of
from vodbench.box_table import BoxTable
from vodbench.boxes import xywh_to_xyxy, xyxy_to_xywh
from vodbench.detections import Detections
from vodbench.metrics.motion import motion_iou
from vodbench.metrics.pooling import Pool
from vodbench.metrics.protocols import score_detections

PROTOCOLS = ["vid", "detrac", "coco"]
CAR = (100, 100, 200, 200)


def score(truth, found, protocol, **facts):
    return score_detections(dataset_of(video_of(truth, **facts)), {"v": BoxTable.of_frames(found)}, protocol)


def random_case(seed, frames=12):
    """Labels of all sizes, and detections that are near copies of them or stray. Scores have ties."""
    rng = np.random.default_rng(seed)
    truth, found = [], []
    for _ in range(frames):
        count = rng.integers(0, 5)
        xywh = np.column_stack([rng.uniform(0, 400, (count, 2)), rng.uniform(10, 150, (count, 2))])
        labels = rng.integers(0, 2, count)
        truth.append(boxes(*xywh_to_xyxy(xywh), label=labels))
        guesses = np.concatenate([np.tile(xywh, (2, 1)), rng.uniform(10, 150, (rng.choice([3, 230]), 4))])
        guesses *= rng.normal(1, 0.04, guesses.shape)
        guessed = np.concatenate([labels, labels, rng.integers(0, 2, len(guesses) - 2 * count)])
        found.append(boxes(*xywh_to_xyxy(guesses), score=rng.random(len(guesses)).round(2), label=guessed))
    return truth, found


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_labels_as_detections_score_1_and_no_detections_0(protocol):
    truth, _ = random_case(0)
    assert score(truth, truth, protocol).ap == pytest.approx(1)
    assert score(truth, [boxes()], protocol).ap == 0


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_false_box_that_outranks_the_only_hit_halves_ap(protocol):
    scores = score([boxes(CAR), boxes()], [boxes(CAR, score=0.6), boxes(CAR, score=0.9)], protocol)
    assert scores.ap == pytest.approx(0.5)
    assert scores.per_class["b"] is None  # and a class without labels is left out of the mean


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_ignored_regions_filter_labels_and_detections(protocol):
    hidden, stray = (510, 110, 560, 160), (560, 300, 640, 380)  # exactly half of the stray one is covered
    truth, found = [boxes(CAR, hidden)], [boxes(stray, CAR, score=[0.9, 0.5])]

    assert score(truth, found, protocol, ignored_regions=np.array([[500.0, 100, 600, 400]])).ap == pytest.approx(1)
    assert score(truth, found, protocol, ignored_regions=np.array([[500.0, 100, 599, 400]])).ap == pytest.approx(0.5)


def test_a_mot_distractor_excuses_one_detection():
    still, parked = (300, 100, 340, 200), (500, 100, 600, 200)
    unscored = BoxTable.of_frames([boxes(still, parked, label=[1, 0])])

    def ap(*false_boxes):
        return score([boxes(CAR)], [boxes(*false_boxes, CAR)], "coco", unscored=unscored).ap

    assert [ap(still), ap(still, still), ap(parked)] == pytest.approx([1, 0.5, 0.5])


def test_vid_is_lenient_on_small_objects_and_detrac_is_strict():
    small, shifted = [boxes((0, 0, 9, 9))], [boxes((5, 0, 14, 9))]  # IoU 1/3 against a threshold of 1/4
    assert (score(small, shifted, "vid").ap, score(small, shifted, "detrac").ap) == (1, 0)
    assert [score([boxes(CAR)], [boxes((100, 100, 200, y))], "detrac").ap for y in (170, 169.9)] == [1, 0]


def test_a_detection_whose_best_label_is_taken_matches_another():
    assert score([boxes(CAR, (110, 100, 210, 200))], [boxes(CAR, CAR, score=[0.9, 0.8])], "vid").ap == 1


def test_motion_is_the_mean_iou_with_the_track_within_ten_frames():
    frames = [boxes((0, 0, 9, 9)), boxes((5, 0, 14, 9)), *[boxes()] * 9, boxes((5, 0, 14, 9))]
    videos = [video_of(frames), video_of([boxes(CAR)])]

    motion = motion_iou(Pool.of(["a"], videos, [BoxTable.empty()] * 2))

    assert motion == pytest.approx([1 / 3, (1 / 3 + 1) / 2, 1, 1])


def test_detrac_splits_by_weather():
    dataset = dataset_of(
        video_of([boxes(CAR)], "day", weather="sunny"), video_of([boxes(CAR)], "dark", weather="night")
    )
    scores = score_detections(dataset, {"day": BoxTable.of_frames([boxes(CAR)]), "dark": BoxTable.empty()}, "detrac")
    assert (scores.ap, scores.subsets) == (0.5, {"night": 0, "sunny": 1})


@pytest.mark.parametrize("seed", range(4))
def test_coco_equals_pycocotools(seed):
    truth, found = random_case(seed)
    crowds = [boxes((0, 0, 150, 170), label=frame % 2)[: frame % 3] for frame in range(len(truth))]

    def rows(frames, crowd=0):
        return [
            {
                "image_id": frame,
                "category_id": int(label),
                "bbox": list(xywh),
                "area": xywh[2] * xywh[3],
                "score": score,
                "iscrowd": crowd,
            }
            for frame, held in enumerate(frames)
            for xywh, score, label in zip(xyxy_to_xywh(held.xyxy), held.scores, held.labels, strict=True)
        ]

    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = {
            "info": {},
            "images": [{"id": frame} for frame in range(len(truth))],
            "categories": [{"id": 0}, {"id": 1}],
            "annotations": [row | {"id": number} for number, row in enumerate(rows(truth) + rows(crowds, 1), 1)],
        }
        reference.createIndex()
        evaluation = COCOeval(reference, reference.loadRes(rows(found)), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()

    scores = score(truth, found, "coco", crowds=BoxTable.of_frames(crowds))

    expected = [None if value == -1 else value for value in evaluation.stats[:6]]
    assert [scores.ap, *scores.subsets.values()] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("seed", range(3))
def test_scores_depend_only_on_ranks_and_relative_places(protocol, seed):
    truth, found = random_case(seed)
    rng = np.random.default_rng(seed)
    found = [replace(frame, scores=rng.random(len(frame))) for frame in found]

    def disguised(frame: Detections):
        return replace(frame, xyxy=frame.xyxy + 64, scores=np.log(frame.scores))[rng.permutation(len(frame))]

    plain, changed = score(truth, found, protocol), score([*map(disguised, truth)], [*map(disguised, found)], protocol)

    assert 0 < plain.ap < 1
    assert changed.ap == pytest.approx(plain.ap, abs=1e-9)
