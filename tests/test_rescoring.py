from dataclasses import replace
from itertools import pairwise, product

import numpy as np
import pytest

from factories import boxes, labels_as_detections, read, table, write_yaml
from vodbench import api
from vodbench.boxes import iou
from vodbench.errors import BadInput
from vodbench.methods.rescoring import Rescoring
from vodbench.methods.rescoring.seq_nms import SeqNms
from vodbench.methods.rescoring.tubes import tubes_of

CAR = (100, 100, 200, 200)


@pytest.mark.parametrize(("use_max", "expected"), [(False, 0.6), (True, 0.9)])
def test_a_path_gets_its_mean_or_its_highest_score(use_max, expected):
    results = SeqNms(use_max).rescore([boxes(CAR, score=score) for score in (0.9, 0.2, 0.7)])
    assert [found.scores.item() for found in results] == pytest.approx([expected] * 3)
    assert all(found.xyxy.tolist() == [list(CAR)] for found in results)


def test_no_link_crosses_a_class_or_a_missed_frame():
    frames = [boxes(CAR, score=0.9), boxes(CAR, score=0.2, label=1), boxes(), boxes(CAR, score=0.7, label=1)]
    assert [found.scores.tolist() for found in SeqNms().rescore(frames)] == [[0.9], [0.2], [], [0.7]]


def by_brute_force(frames):
    """(frame, row) to score, for the boxes on paths, and the boxes that no path touched."""
    free, scores = {(f, k) for f, found in enumerate(frames) for k in range(len(found))}, {}

    def overlap(a, b):
        return iou(frames[a[0]].xyxy[a[1]], frames[b[0]].xyxy[b[1]])

    while True:
        spans = ((start, stop) for start in range(len(frames)) for stop in range(start + 2, len(frames) + 1))
        paths = (p for span in spans for p in product(*([b for b in free if b[0] == f] for f in range(*span))))
        paths = [path for path in paths if all(overlap(*pair) >= 0.5 for pair in pairwise(path))]
        if not paths:
            return scores, free
        best = max(paths, key=lambda path: sum(frames[f].scores[k] for f, k in path))
        scores |= dict.fromkeys(best, np.mean([frames[f].scores[k] for f, k in best]))
        free = {box for box in free if not any(box[0] == on[0] and overlap(box, on) >= 0.3 for on in best)}


@pytest.mark.parametrize("seed", range(12))
def test_seq_nms_equals_brute_force(seed):
    rng = np.random.default_rng(seed)
    frames = [
        boxes(*np.add(CAR, np.outer(rng.uniform(0, 160, 4), (1, 0, 1, 0))), score=rng.random(4)) for _ in range(5)
    ]
    on_paths, free = by_brute_force(frames)

    results = SeqNms().rescore(frames)

    found = {
        (f, frames[f].xyxy.tolist().index(box)): s
        for f, r in enumerate(results)
        for box, s in zip(r.xyxy.tolist(), r.scores, strict=True)
    }
    assert on_paths and {box: found[box] for box in on_paths} == pytest.approx(on_paths)
    assert all(box in free and found[box] == frames[box[0]].scores[box[1]] for box in found.keys() - on_paths.keys())


def test_tubes_follow_tracks_or_else_overlap():
    far = np.add(CAR, 300)
    assert tubes_of([boxes(CAR, far), boxes(far), boxes(CAR, far)]).tolist() == [0, 1, 1, 2, 1]
    assert tubes_of([replace(boxes(box), tracks=np.array([7])) for box in (CAR, far)]).tolist() == [0, 0]


def test_the_classifier_lifts_a_real_tube_and_levels_a_false_one(scenes):
    video = read(scenes).videos[0]
    labels, scores = video.labels, np.linspace(0.2, 0.6, video.length)
    track = labels.tracks[np.argmax((labels.xyxy[:, 3] - labels.xyxy[:, 1]) * (labels.frames == 0))]
    own = labels[labels.tracks == track]
    results = [boxes(box, (2, 2, 40, 30), score=score) for box, score in zip(own.xyxy, scores, strict=False)]

    rescored = Rescoring(rescore="tubes").rescorer(["vehicle"]).rescore(results, video.frame)

    real, false = np.array([found.scores for found in rescored]).T
    given = scores[: len(results)]
    assert np.ptp(2 * real - given) < 1e-9 and 0.5 < 2 * real[0] - given[0] <= 1
    assert false == pytest.approx(given.mean() / 2)


def test_rescoring_is_off_by_default_charged_and_not_causal(scenes, tmp_path):
    labels = labels_as_detections(read(scenes))
    labels.assign(score=np.random.default_rng(0).random(len(labels))).to_parquet(tmp_path / "boxes.parquet")
    detectors = {"d": {"kind": "replay", "path": "boxes.parquet"}}
    methods = [{"method": "copy", "detector": "d", "interval": 2, "rescore": ["none", "seq_nms", "tubes"]}]
    experiment = write_yaml(tmp_path / "e.yaml", datasets=[str(scenes)], detectors=detectors, methods=methods)

    done = api.run(experiment, out=tmp_path / "run", workers=0)

    rows = {row.config.removeprefix("copy detector=d interval=2"): row for row in done.leaderboard.rows}
    assert {name: row.lookahead for name, row in rows.items()} == {"": 0, " rescore=seq_nms": 8, " rescore=tubes": 8}
    assert [("rescoring" in row.found.stage_ms) for row in rows.values()] == [bool(name) for name in rows]
    frames, found = table(done.path, "frames"), table(done.path, "detections")
    assert frames[frames.config.str.contains("tubes") & (frames.source == "copied")].macs.min() > 1e6
    plain, tubes = (found[found.config == rows[name].config].reset_index() for name in ("", " rescore=tubes"))
    assert plain.x1.equals(tubes.x1) and not plain.score.equals(tubes.score)


def test_a_classifier_of_other_classes_is_refused_before_the_run(real_data, tmp_path):
    detectors = {"d": {"kind": "replay", "path": str(real_data / "detections/pets09-test-detr.parquet")}}
    experiment = write_yaml(
        tmp_path / "e.yaml", detectors=detectors, methods=[{"method": "per_frame", "detector": "d", "rescore": "tubes"}]
    )
    with pytest.raises(BadInput, match="knows vehicle, but not pedestrian"):
        api.run(experiment, data=real_data / "PETS09", out=tmp_path / "run", workers=0)
