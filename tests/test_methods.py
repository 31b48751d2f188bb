import numpy as np
import pytest

from factories import Scripted, blank_frames, boxes, write_yaml
from vodbench import api
from vodbench.boxes import iou_matrix
from vodbench.methods.copy import Copy
from vodbench.methods.interpolation import Interpolation
from vodbench.methods.kalman import Kalman
from vodbench.methods.two_detector import TwoDetector

KEY_FRAME_METHODS = [Copy, Kalman, Interpolation]


def car(frame, speed=3.0, y=100):
    return (100 + speed * frame, y, 160 + speed * frame, y + 40)


def run(method, script, interval, length):
    return list(method(Scripted(script), interval).run(blank_frames(length)))


def noisy_traffic(frame):
    rng = np.random.default_rng(frame)
    cars = [np.add(car(frame, y=y), rng.normal(0, 1, 4)) for y in (100, 200, 300) if rng.random() < 0.8]
    return boxes(*cars, score=rng.random(len(cars)))


@pytest.mark.parametrize("method", KEY_FRAME_METHODS)
@pytest.mark.parametrize("length", [1, 4, 5, 6])
@pytest.mark.parametrize("script", [noisy_traffic, lambda _: boxes()], ids=["traffic", "empty"])
def test_every_frame_is_answered_once_and_key_frames_are_the_detectors(method, length, script):
    results = run(method, script, 4, length)

    keys = {*range(0, length, 4), *([length - 1] if method is Interpolation else [])}
    assert [result.source == "key" for result in results] == [frame in keys for frame in range(length)]
    for frame in keys:
        assert np.array_equal(results[frame].xyxy, script(frame).xyxy)
        assert np.array_equal(results[frame].scores, script(frame).scores)


@pytest.mark.parametrize("method", KEY_FRAME_METHODS)
def test_a_still_scene_stays_still_even_where_it_overhangs_the_frame(method):
    scene = boxes((-20, 10, 50, 50), (300, 300, 340, 560), (5, 5, 5, 5), score=[0.9, -0.2, 0.5])
    for result in run(method, lambda _: scene, 4, 10):
        assert result.xyxy[:2] == pytest.approx(scene.xyxy[:2])
        assert (result.scores[:2] <= scene.scores[:2]).all()


def test_copy_holds_and_two_detector_alternates():
    heavy, light = Scripted(lambda f: boxes(car(f))), Scripted(lambda f: boxes(car(f, y=0)))

    held = run(Copy, heavy.script, 3, 5)
    mixed = list(TwoDetector(heavy, light, 3).run(blank_frames(5)))

    assert [result.xyxy[0, 0] for result in held] == [100, 100, 100, 109, 109]
    assert [result.xyxy[0, :2].tolist() for result in mixed] == [[100, 100], [103, 0], [106, 0], [109, 100], [112, 0]]
    assert [result.source for result in mixed] == ["key", "light", "light", "key", "light"]


@pytest.mark.parametrize("speed", [3, 12], ids=["overlapping", "no overlap between keys"])
def test_interpolation_is_exact_at_constant_velocity_with_a_short_last_span(speed):
    results = run(Interpolation, lambda f: boxes(car(f, speed), score=0.5 + f / 100), 8, 20)

    assert np.concatenate([result.xyxy for result in results]) == pytest.approx(
        np.array([car(f, speed) for f in range(20)])
    )
    assert [result.scores[0] for result in results] == pytest.approx([0.5 + f / 100 for f in range(20)])
    assert {int(track) for result in results for track in result.tracks} == {0}


@pytest.mark.parametrize(
    ("end", "label"), [((100, 100, 160, 140), 1), ((800, 400, 860, 440), 0)], ids=["class", "place"]
)
def test_interpolation_fades_boxes_that_have_no_partner(end, label):
    between = run(Interpolation, lambda f: boxes(end, score=0.4, label=label) if f else boxes(car(0), score=0.8), 4, 5)[
        1
    ]

    assert between.xyxy == pytest.approx(np.array([car(0), end]))
    assert between.scores == pytest.approx([0.6, 0.1])


def test_kalman_follows_two_objects_through_a_crossing():
    def crossing(frame):
        return boxes(car(frame, 5), np.add(car(frame, -5), (280, 6, 280, 6)))

    results = run(Kalman, crossing, 8, 48)

    for frame in range(8, 48):
        assert iou_matrix(results[frame].xyxy, crossing(frame).xyxy).diagonal() == pytest.approx([1, 1], abs=0.06)
        assert results[frame].tracks.tolist() == [0, 1]


def test_kalman_starts_a_newcomer_at_the_speed_of_those_before_it():
    last = run(Kalman, lambda f: boxes(car(f, 6), *([car(f - 24, 6)] if f >= 24 else [])), 8, 32)[31]
    assert iou_matrix(last.xyxy, np.array([car(7, 6)]))[1, 0] > 0.8  # standing still would give 0.18


def test_kalman_drops_what_has_left_the_frame():
    results = run(Kalman, lambda f: boxes(np.add(car(f, 10), (700, 0, 700, 0))), 10, 20)
    assert [len(result) for result in results[14:]] == [1, 1, 1, 0, 0, 0]


def test_baselines_on_replayed_spotnet(real_data, tmp_path):
    experiment = write_yaml(
        tmp_path / "spotnet.yaml",
        datasets=[str(real_data / "detrac-test" / "labels")],
        detectors={"spotnet": {"kind": "replay", "path": str(real_data / "detrac-test" / "spotnet")}},
        methods=[{"method": ["copy", "kalman", "interpolation"], "detector": "spotnet", "interval": [8, 16]}],
    )

    rows = api.run(experiment, out=tmp_path / "run", workers=0).leaderboard.to_pandas()

    ap = rows.set_index(["method", "interval"]).ap
    assert [ap["copy", 8], ap["copy", 16]] == pytest.approx([0.502902, 0.327002], abs=1e-6)
    assert ap["interpolation", 8] > 0.865 and ap["interpolation", 16] > 0.80
    assert ap["kalman", 8] > 0.82 and ap["kalman", 16] > 0.65


def test_copy_on_replayed_detr(real_data, tmp_path):
    experiment = write_yaml(
        tmp_path / "pets.yaml",
        detectors={"detr": {"kind": "replay", "path": str(real_data / "detections" / "pets09-test-detr.parquet")}},
        methods=[{"method": "copy", "detector": "detr", "interval": 8}],
    )
    run = api.run(experiment, data=real_data / "PETS09", out=tmp_path / "run", workers=0)
    assert run.leaderboard.to_records()[0]["ap"] == pytest.approx(0.0785, abs=5e-5)
