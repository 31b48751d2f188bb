from unittest.mock import patch

import numpy as np
import pytest
import torch

from factories import Scripted, boxes, patch_at, read, texture, write_yaml
from vodbench import api, meter
from vodbench.boxes import centres, iou_matrix, sides
from vodbench.detectors.base import Features
from vodbench.detectors.kinds import EfficientDetSettings
from vodbench.detectors.model import ModelDetector
from vodbench.engine.streams import run_in_step
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.hardware import Device
from vodbench.methods.box_flow import BoxFlow
from vodbench.methods.catalogue import find_method, method_names
from vodbench.methods.dff import Dff
from vodbench.methods.dff.flow_network import FlowNetwork
from vodbench.methods.dff.warping import warped_by
from vodbench.methods.salisa import Salisa
from vodbench.methods.scout import Scout
from vodbench.methods.siamfc import SiamFC
from vodbench.methods.siamfc.networks import Siamese
from vodbench.optical_flow import DenseFlow, chained
from vodbench.testing import check_causal_method
from vodbench.training.material import Material
from vodbench.training.parts.dff import DffStep
from vodbench.training.parts.siamfc import SiamFCStep
from vodbench.weights import Card, load_weights, save_weights

START = np.array([200.0, 150, 280, 210])
LOOKS_AHEAD = {"interpolation", "lattice"}


@pytest.fixture(scope="module")
def detector():
    return ModelDetector(EfficientDetSettings(weights="demo", size="384x216").load(Device()), ["vehicle"])


@pytest.fixture(scope="module")
def images(scenes):
    return [frame.pixels for frame in read(scenes).videos[1].frames()][:7]


def builder(name, detector, **settings):
    kind = find_method(name)
    return lambda interval: kind.build(**dict.fromkeys(kind.detector_needs, detector), interval=interval, **settings)


@pytest.fixture(scope="module")
def steady_flow(tmp_path_factory):
    """A flow network that says all has moved 24 pixels to the right, which is 9.6 at the detector's input."""
    state = FlowNetwork([40, 112, 320]).state_dict()
    state["flows.2.bias"][0] = -9.6 / 32  # the finer levels inherit it
    about = {"classes": (), "recipe": {}, "trained_on": (), "validation": {}, "fingerprint": ""}
    path = tmp_path_factory.mktemp("flow") / "flow.safetensors"
    save_weights(path, state, Card(part="dff", architecture={"channels": [40, 112, 320]}, **about))
    return {"flow": "network", "weights": path}


@pytest.mark.parametrize("name", sorted(set(method_names()) - {"per_frame", *LOOKS_AHEAD}))
def test_each_causal_method_passes_the_shared_check(name, detector, images):
    check_causal_method(builder(name, detector), detector, images)


def test_dff_with_a_network_passes_it_too(detector, images, steady_flow):
    check_causal_method(builder("dff", detector, **steady_flow), detector, images)


def test_the_shared_check_catches_looking_ahead_and_changed_key_frames(detector, images):
    with pytest.raises(AssertionError, match="changed earlier boxes"):
        check_causal_method(builder("interpolation", detector), detector, images)
    with pytest.raises(AssertionError, match="differs from per_frame"):
        check_causal_method(lambda interval: builder("copy", detector)(interval + 1), detector, images)


@pytest.mark.parametrize("method", [BoxFlow, SiamFC])
@pytest.mark.parametrize("step", [(0, 0, 0, 0), (5, -3, 5, -3), (3, 0, 4.6, 1.2)], ids=["still", "moving", "growing"])
def test_a_box_follows_its_object(method, step):
    track = [START + index * np.array(step) for index in range(8)]
    found = boxes(START, START + 6, (500, 20, 540, 60), score=[0.9, 0.05, 0.05], label=[1, 0, 0])

    last = list(method(Scripted(lambda _: found), 8).run(patch_at(*pair) for pair in enumerate(track)))[-1]

    assert centres(last.xyxy[0]) == pytest.approx(centres(track[-1]), abs=3 if any(step) else 0.6)
    if method is BoxFlow:  # SiamFC is slow to change scale
        assert sides(last.xyxy[0]) == pytest.approx(sides(track[-1]), abs=1.5)
    assert last.xyxy[1] == pytest.approx(last.xyxy[0] + 6, abs=1)  # a weak box goes with the one it overlaps
    assert last.xyxy[2].tolist() == [500, 20, 540, 60]
    assert (last.scores.tolist(), last.labels.tolist()) == ([0.9, 0.05, 0.05], [1, 0, 0])


@pytest.mark.parametrize("method", [BoxFlow, SiamFC, Scout])
@pytest.mark.parametrize(
    "found",
    [boxes(), boxes((5, 5, 5, 5)), boxes((-500, -500, 9000, 9000)), boxes((700, 400, 800, 500))],
    ids=["none", "a point", "huge", "outside"],
)
def test_odd_boxes_on_a_blank_frame(method, found):
    frames = (Frame.of_pixels(index, np.zeros((360, 640, 3), np.uint8)) for index in range(3))
    results = list(method(Scripted(lambda _: found), 4).run(frames))
    assert len(results) == 3 and all(np.isfinite(result.xyxy).all() for result in results)


@pytest.fixture(scope="module")
def alexnet(tmp_path_factory):
    """In the layout of the common public weights."""
    torch.manual_seed(0)
    shapes = {1: (96, 3, 11, 11), 2: (256, 48, 5, 5), 3: (384, 256, 3, 3), 4: (384, 192, 3, 3), 5: (256, 192, 3, 3)}
    state = {}
    for number, shape in shapes.items():
        state[f"backbone.conv{number}.0.weight"] = torch.randn(shape) / np.prod(shape[1:]) ** 0.5
        state[f"backbone.conv{number}.0.bias"] = torch.zeros(shape[0])
        for name in ("weight", "bias", "running_mean", "running_var") if number < 5 else ():
            state[f"backbone.conv{number}.1.{name}"] = torch.full(shape[:1], float(name in ("weight", "running_var")))
    path = tmp_path_factory.mktemp("siamfc") / "siamfc_alexnet_e50.pth"
    torch.save(state, path)
    return path


@pytest.mark.parametrize(("name", "cells", "stride"), [("alexnet", (6, 22), 8), ("thin", (9, 25), 2)])
def test_a_shift_of_one_stride_moves_the_response_one_cell(name, cells, stride):
    network, image = Siamese(name).eval(), torch.from_numpy(texture(0))
    template, search = network.geometry.template, network.geometry.search
    with torch.no_grad():
        (kernel,), (embedded,) = network(image[None, :template, :template]), network(image[None, :search, :search])
        both = torch.stack([image[:search, stride : stride + search], image[:search, :search]])
        before, after = network(both, kernel)[0][:, 0]

    assert (kernel.shape[-1], embedded.shape[-1], before.shape) == (*cells, (17, 17))
    torch.testing.assert_close(after[:, 1:], before[:, :-1], rtol=1e-4, atol=1e-4)


def test_public_alexnet_weights_load_and_cost_8_gmacs_for_each_object(alexnet):
    def gmacs(found):
        stream = SiamFC(Scripted(lambda _: found), 8, weights=alexnet).run(patch_at(f, START) for f in range(3))
        for _ in range(3):
            with meter.Stopwatch() as cost:
                next(stream)
        return cost.macs / 1e9

    assert [gmacs(boxes(START)), gmacs(boxes(START, START + 100))] == pytest.approx([8.17, 16.34], abs=0.05)


def test_dense_flow_points_from_the_current_frame_to_the_earlier_one():
    earlier = texture(0)[..., 0].copy()
    flow = DenseFlow()(np.roll(earlier, 4, axis=1), earlier)
    assert np.median(flow, axis=(0, 1)) == pytest.approx([-4, 0], abs=0.1)


def test_flows_are_chained_where_they_land():
    step, rest = np.zeros((2, 1, 8, 2), np.float32)
    step[0, 6, 0], rest[0, 3, 0], rest[0, 6, 0] = -3, -2, 50
    assert chained(step, rest)[0, 6].tolist() == [-5, 0]


def test_32_pixels_move_the_three_maps_by_4_2_and_1_cells():
    maps = tuple(torch.rand(1, 2, 256 // stride, 384 // stride) for stride in (8, 16, 32))
    flow = np.zeros((216, 384, 2), np.float32) + np.float32([-32, 0])

    moved = warped_by(Features(maps, (960, 540), (384, 216), (384, 256)), flow).maps

    for before, after, cells in zip(maps, moved, (4, 2, 1), strict=True):
        rows = slice(0, 6 * cells)  # those of the picture, above the padding
        torch.testing.assert_close(after[..., rows, cells:], before[..., rows, :-cells], atol=1e-4, rtol=0)


def test_no_flow_reproduces_the_key_frames_boxes(detector, images):
    key, same = list(Dff(detector, 2).run(Frame.of_pixels(index, images[0]) for index in range(2)))
    maps = detector.features(Frame.of_pixels(0, images[0])).maps
    untrained = FlowNetwork([40, 112, 320])(*torch.rand(2, 1, 3, 128, 192), *maps)

    assert same.xyxy[:5] == pytest.approx(key.xyxy[:5], abs=0.01) and same.source == "warped"
    torch.testing.assert_close(untrained[:3], maps, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("flow", ["dis", "network"])
def test_dff_moves_the_boxes_with_the_picture(detector, images, flow, steady_flow):
    shifted = [np.roll(images[0], 8 * index, axis=1) for index in range(4)]

    results = list(
        Dff(detector, 4, **steady_flow if flow == "network" else {}).run(
            Frame.of_pixels(*pair) for pair in enumerate(shifted)
        )
    )

    sure = results[0].xyxy[results[0].scores > 0.6]
    moved, copied = (
        iou_matrix(np.add(sure, (24, 0, 24, 0)), other).max(axis=1).mean() for other in (results[3].xyxy, sure)
    )
    assert moved > 0.7 > copied


def test_the_detection_loss_trains_flow_and_scale_and_leaves_the_detector_alone(scenes):
    step = DffStep(train="dff", out="a.safetensors", epochs=1, detector="demo", size="384x216", guidance=0)
    part = step.build(Material.of([read(scenes, split="train")], 0))
    batch = {key: tensor[None] for key, tensor in part.sample(3, np.random.default_rng(0)).items()}

    part.module.train()(batch).backward()

    network, detector = part.module.network, part.module.detector
    assert all(layer.weight.grad.any() for layer in (*network.flows, *network.scales))
    assert not detector.training and all(parameter.grad is None for parameter in detector.parameters())
    # Both frames were cut and flipped alike, so only the moving vehicles and the noise differ.
    assert (batch["pixels"].float() - batch["key"]).abs().median() < 4 and batch["motion"][0, :2].any()


@pytest.mark.parametrize("loss", ["logistic", "softmax"])
def test_a_short_training_lowers_siamfcs_loss_on_other_scenes(scenes, tmp_path, loss):
    step = {"train": "siamfc", "out": "a.safetensors", "loss": loss, "epochs": 20, "batch_size": 2, "lr": 0.005}
    (weights,) = api.train(
        write_yaml(tmp_path / "r.yaml", datasets=[str(scenes)], steps=[step | {"validations": 1}]), out=tmp_path
    )

    def held_out_loss(**start):
        torch.manual_seed(0)
        part = SiamFCStep(**step, **start, objects=64).build(Material.of([read(scenes)], 0))
        return part.module({key: tensor[None] for key, tensor in part.sample(5, np.random.default_rng(0)).items()})

    assert held_out_loss(weights=weights) < 0.8 * held_out_loss()
    assert next(iter(load_weights(weights)[1].validation.values())) > 0.8


def experiment(folder, data, detector, **method):
    methods = [{"detector": "d", "interval": 3, **method}]
    return write_yaml(folder / "e.yaml", datasets=[data], detectors={"d": detector}, methods=methods)


@pytest.mark.parametrize(
    ("detector", "method", "message"),
    [
        ({"kind": "transformers", "model": "a/b"}, {"method": "dff"}, "dff needs a detector that can be split"),
        (
            {"kind": "replay", "path": "."},
            {"method": "salisa", "light_detector": "d"},
            "needs a detector that takes pixels",
        ),
        (
            {"weights": "demo"},
            {"method": "siamfc", "weights": str(Salisa.weights)},
            "holds weights of salisa, not of siamfc",
        ),
        ({"weights": "demo"}, {"method": "dff", "flow": "network"}, "and 'weights' go together"),
        ({"weights": "demo"}, {"method": "siamfc", "weights": "gone.safetensors"}, "gone.safetensors: no such file"),
    ],
)
def test_what_cannot_work_is_refused_before_the_run(tmp_path, scenes, detector, method, message):
    with pytest.raises(BadInput, match=message):
        api.run(experiment(tmp_path, str(scenes), detector, **method), out=tmp_path / "run", workers=0)
    assert not (tmp_path / "run").exists()


def test_flow_is_said_to_be_missing_from_the_macs(tmp_path, scenes):
    file = experiment(
        tmp_path, str(scenes), {"weights": "demo", "size": "256x128"}, method=["copy", "box_flow", "siamfc"]
    )

    rows = api.run(file, out=tmp_path / "run", workers=0).leaderboard.to_pandas().set_index("method")

    assert rows.macs_complete.to_dict() == {"copy": True, "box_flow": False, "siamfc": True}
    assert rows.gmacs["copy"] == rows.gmacs["box_flow"] < rows.gmacs["siamfc"]


def test_a_replayed_detector_does_not_excuse_missing_images(real_data, tmp_path):
    spotnet = {"kind": "replay", "path": str(real_data / "detrac-test/spotnet")}
    with pytest.raises(BadInput, match="images of MVI_39501 are missing"):
        api.dry_run(experiment(tmp_path, str(real_data / "detrac-test/labels"), spotnet, method="box_flow"))


def test_the_baselines_on_pets09(real_data, tmp_path):
    detr = {"kind": "replay", "path": str(real_data / "detections/pets09-test-detr.parquet")}
    file = experiment(tmp_path, str(real_data / "PETS09"), detr, method=["box_flow", "siamfc"], interval=8)

    rows = api.run(file, out=tmp_path / "run", workers=0).leaderboard.to_pandas().set_index("method")

    assert rows.ap["box_flow"] > 0.34 and rows.ap["siamfc"] > 0.25
    assert ["shipped weights" in str(rows.notes[method]) for method in ("box_flow", "siamfc")] == [False, True]


@pytest.mark.parametrize("method", ["salisa", "dff"])
def test_intervals_share_their_work_with_the_boxes_and_macs_that_each_has_alone(scenes, method):
    video, model = read(scenes).videos[0], EfficientDetSettings(weights="demo", size="256x128", backend="torch")
    detector = ModelDetector(model.load(Device()), ["vehicle"])
    configs = [Dff(detector, k) if method == "dff" else Salisa(detector, detector, k, tau=0.1) for k in (2, 4, 8)]
    if method == "salisa":
        configs.append(Salisa(detector, detector, 4, tau=0.1, sampler="attention"))

    def run(methods):
        with patch.object(detector.model, "heads", wraps=detector.model.heads) as heads:
            answers = sorted(run_in_step(methods, video.frames(), video.length), key=lambda answer: answer.method)
        return [(a.boxes.xyxy.tolist(), a.cost.macs, a.cost.macs_complete) for a in answers], heads.call_count

    (together, calls), alone = run(configs), [run([config])[0] for config in configs]

    assert together == [answer for answers in alone for answer in answers]
    # Of 9 frames, 5 are key frames. The others are reached in 4 + 4 + 4 ways, and in 6 by the other sampler.
    assert calls == 5 + 12 + (6 if method == "salisa" else 0)
