import gc
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
import torch

from factories import Scripted, blank_frames, boxes, labels_as_detections, read, write_yaml
from vodbench import meter
from vodbench.boxes import iou_matrix
from vodbench.detections import Detections
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.methods.interpolation import Interpolation
from vodbench.methods.key_frames import easiness
from vodbench.methods.lattice import Lattice
from vodbench.methods.lattice.deltas import decode, encode
from vodbench.methods.lattice.motion import frames_used, motion_history
from vodbench.methods.lattice.networks import Architecture, Networks
from vodbench.methods.lattice.plan import plan_nodes
from vodbench.training.camera import shots
from vodbench.training.lattice_loss import PRESENT, LatticeLoss
from vodbench.training.recipe import read_recipe
from vodbench.training.steps import _read_material

K = 8
D0_MACS = 2.492e9


def on_an_arc(frame):
    """Two objects, which swing far from the line between any two key frames."""
    y = 200 + 60 * np.sin(frame * np.pi / 16)
    return boxes((100 + 6 * frame, y, 160 + 6 * frame, y + 50), (700 - 5 * frame, 500 - y, 750 - 5 * frame, 560 - y))


@dataclass(frozen=True)
class WithOracles(Lattice):
    def regressors(self):
        return Oracles()


class Oracles:
    def propagate(self, node, way, xyxy, guesses):
        objects = iou_matrix(xyxy, on_an_arc(way[0].index).xyxy).argmax(axis=1)
        return on_an_arc(way[-1].index).xyxy[objects] + 3, np.ones(len(xyxy))  # which S must mend

    def refine(self, node, frame, xyxy):
        truth = on_an_arc(frame.index).xyxy
        return truth[iou_matrix(xyxy, truth).argmax(axis=1)], np.ones(len(xyxy))


def test_the_plan_halves_gaps_from_coarse_to_fine():
    assert [(n.time, n.left, n.right, n.scale) for n in plan_nodes(24, 2)] == [
        (12, 0, 24, 0.5),
        (6, 0, 12, 1),
        (18, 12, 24, 1),
    ]
    assert [node.time for node in plan_nodes(3, 4)] == [1, 2] and plan_nodes(1, 2) == []


def test_a_square_that_moves_right_leaves_a_ramp_that_rises_rightwards():
    greys = [np.pad(np.full((8, 8), 200, np.uint8), ((4, 4), (8 * k, 40 - 8 * k))) for k in range(6)]
    assert motion_history(greys)[8, 4::8].tolist() == [51, 102, 153, 204, 255, 255]
    assert motion_history(greys[::-1])[8, 4::8].tolist() == [255, 255, 204, 153, 102, 51]
    assert not motion_history([greys[0], greys[0] + 15]).any()
    assert frames_used(range(13), "history") == [0, 2, 4, 6, 8, 10, 12] and frames_used(range(3), "history") == [
        0,
        1,
        2,
    ]


def test_deltas_round_trip():
    reference, moved = torch.tensor([[10.0, 20, 30, 60]]), torch.tensor([[12.0, 12, 52, 52]])
    assert encode(moved, reference)[0].tolist() == pytest.approx([6, -2, np.log(2) / 0.2, 0])
    assert torch.allclose(decode(encode(moved, reference), reference), moved)


def test_oracles_reproduce_the_labels_and_link_the_tubes():
    results = list(WithOracles(Scripted(on_an_arc), 16, stages=4).run(blank_frames(33)))
    assert all(np.allclose(found.xyxy, on_an_arc(frame).xyxy) for frame, found in enumerate(results))
    assert all(found.tracks.tolist() == [0, 1] and np.allclose(found.scores, 0.9) for found in results)


def test_the_frames_between_nodes_are_linear():
    results = list(WithOracles(Scripted(on_an_arc), K).run(blank_frames(K + 1)))
    assert [found.source for found in results[::2]] == ["key", "stage2", "stage1", "stage2", "key"]
    assert results[3].source == "interpolated" and np.allclose(results[3].xyxy, (results[2].xyxy + results[4].xyxy) / 2)


def test_an_object_that_one_key_frame_missed_is_carried_and_fades():
    detector = Scripted(lambda frame: on_an_arc(frame)[: 1 if frame == 0 else 2])
    results = list(WithOracles(detector, K).run(blank_frames(K + 1)))
    assert [found.scores[1] for found in results[1:]] == pytest.approx(0.9 * np.arange(1, K + 1) / K)
    assert np.allclose(results[2].xyxy, on_an_arc(2).xyxy) and {found.tracks[1] for found in results[1:]} == {1}


def test_boxes_under_min_score_are_interpolated():
    lattice, plain = (
        m.run(blank_frames(12))
        for m in (Lattice(Scripted(on_an_arc), K, min_score=1), Interpolation(Scripted(on_an_arc), K))
    )
    assert all(
        np.array_equal(a.xyxy, b.xyxy) and np.array_equal(a.tracks, b.tracks)
        for a, b in zip(lattice, plain, strict=True)
    )


@pytest.mark.parametrize("keys", ["uniform", "adaptive"])
@pytest.mark.parametrize("empty", [(), (0,), (K,), range(99)])
@pytest.mark.parametrize("length", [1, K, K + 1, K + 2])
def test_every_frame_is_given_once(length, empty, keys):
    detector = Scripted(lambda frame: Detections.empty() if frame in empty else on_an_arc(frame))
    results = list(Lattice(detector, K, keys=keys).run(blank_frames(length)))
    assert len(results) == length and all(np.isfinite(found.xyxy).all() for found in results)
    for frame in {*range(0, length, K), length - 1}:
        assert results[frame].source == "key" and np.array_equal(results[frame].xyxy, detector.script(frame).xyxy)


def test_it_holds_no_more_frames_than_one_span():
    alive, most = weakref.WeakSet(), 0
    frames = (alive.add(frame) or frame for frame in blank_frames(100, 96, 64))
    gc.disable()
    try:
        for _ in Lattice(Scripted(lambda _: boxes((10, 10, 40, 40))), K).run(frames):
            most = max(most, len(alive))
    finally:
        gc.enable()
    assert K < most <= 2 * K + 2


def test_the_thin_networks_cost_less_than_d0_however_many_objects():
    crowd = boxes(*((x, y, x + 30, y + 30) for x in range(0, 900, 45) for y in range(0, 500, 50)))
    with meter.Stopwatch() as cost:
        list(Lattice(Scripted(lambda _: crowd), 24).run(blank_frames(25)))
    assert 0.5 * D0_MACS < cost.macs < D0_MACS


def test_the_shipped_networks_beat_interpolation_on_a_curved_path():
    rng = np.random.default_rng(0)
    ground = rng.integers(90, 130, (27, 48, 3), np.uint8).repeat(20, 0).repeat(20, 1)
    skins = [rng.integers(0, 255, (6, 6, 3), np.uint8).repeat(10, 0).repeat(10, 1) for _ in range(2)]

    def frames():
        for index in range(17):
            image = ground.copy()
            for (x1, y1, x2, y2), skin in zip(on_an_arc(index).xyxy.astype(int), skins, strict=True):
                image[y1:y2, x1:x2] = skin[: y2 - y1, : x2 - x1]
            yield Frame.of_pixels(index, image)

    def mean_iou(method):
        return np.mean(
            [iou_matrix(on_an_arc(k).xyxy, found.xyxy).max(axis=1) for k, found in enumerate(method.run(frames()))]
        )

    assert mean_iou(Lattice(Scripted(on_an_arc), 16)) > 0.75 > 0.5 > mean_iou(Interpolation(Scripted(on_an_arc), 16))


def test_easiness_is_size_times_overlap():
    left = boxes((0, 0, 100, 100), (300, 0, 310, 10), (500, 0, 600, 100), score=np.array([0.9, 0.9, 0.1]))
    right = boxes((50, 0, 150, 100), (300, 0, 310, 10))
    assert easiness(left, right) == pytest.approx((100 / 3 + 10) / 2)
    assert (easiness(left, boxes()), easiness(boxes(), boxes())) == (0, np.inf)


@pytest.mark.parametrize("method", [Interpolation, Lattice])
def test_adaptive_keys_are_added_only_where_it_is_hard(method):
    detector = Scripted(lambda frame: boxes(np.add((100, 100, 180, 180), 8 * max(0, frame - K))))
    results = method(detector, K, keys="adaptive").run(blank_frames(2 * K + 1))
    assert [frame for frame, found in enumerate(results) if found.source == "key"] == [0, K, K + K // 2, 2 * K]


@pytest.mark.parametrize("seed", range(6))
def test_the_training_camera_moves_boxes_with_the_pixels(seed):
    image, box = np.zeros((540, 960, 3), np.uint8), np.array([[400.0, 200, 480, 320]])
    image[200:320, 400:480] = 255
    for shot in shots(3, (960, 540), (320, 256), 0.4, np.array([440, 260]), 1, 0.5, np.random.default_rng(seed)):
        rows, columns = np.nonzero(shot.picture(image, (320, 256))[..., 0] > 160)
        seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert seen == pytest.approx(np.clip(shot.boxes(box)[0], 0, (320, 256) * 2), abs=1.1)


@pytest.mark.parametrize(("unit", "joint"), [("a", True), ("c", False)])
def test_the_loss_of_s_trains_t_only_in_the_joint_unit(unit, joint):
    box = torch.tensor([[[16.0, 16, 48, 48]] * 2])
    batch = dict.fromkeys(("boxes", "starts", "guesses"), box) | dict.fromkeys(("ends", "labels"), box + 2)
    batch |= {"motion": torch.rand(1, 3, 32, 32) * 255, "target": torch.rand(1, 3, 64, 64) * 255}

    def gradient(weight):
        torch.manual_seed(0)
        networks = Networks(Architecture(propagation="small", refinement="small", unit=unit))
        LatticeLoss(networks, weight)(batch | {"kinds": torch.full((1, 2), PRESENT)}).backward()
        return networks.propagator.outputs.bias.grad

    assert torch.equal(gradient(0), gradient(1)) != joint


def test_training_starts_from_a_detectors_boxes_and_needs_tracks(scenes, tmp_path):
    labels = labels_as_detections(read(scenes, split="train"))
    labels.assign(x1=labels.x1 - 0.3 * (labels.x2 - labels.x1)).to_parquet(tmp_path / "wide.parquet")
    step = {
        "train": "lattice",
        "out": "l.safetensors",
        "epochs": 1,
        "detector": {"kind": "replay", "path": "wide.parquet"},
    }
    recipe = read_recipe(write_yaml(tmp_path / "r.yaml", datasets=[str(scenes)], steps=[step]))
    material = _read_material(recipe)
    part = recipe.steps[0].settings.build(material)
    part.prepare(None)

    sample = part.sample(0, np.random.default_rng(0))

    widths = [(sample[key][:, 2] - sample[key][:, 0])[sample["kinds"] == PRESENT] for key in ("boxes", "starts")]
    assert (widths[0] / widths[1]).median() == pytest.approx(1.3, abs=0.05)
    for clip in material.training:
        clip.video.labels.tracks[:] = -1
    with pytest.raises(BadInput, match="learns from tracks"):
        recipe.steps[0].settings.build(material)
