import argparse
import os
import shutil

import effdet
import numpy as np
import PIL.Image
import pytest
import torch
from effdet.data.transforms import ResizePad

from factories import read, write
from vodbench import meter
from vodbench.boxes import iou_matrix
from vodbench.detectors.efficientdet.architecture import Architecture
from vodbench.detectors.efficientdet.model import Normalise
from vodbench.detectors.efficientdet.rewrite import rewrite
from vodbench.detectors.kinds import EfficientDetSettings
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.hardware import Device
from vodbench.network.pixels import PADDING_COLOUR

CPU = Device()


def detector(classes=("vehicle",), device=CPU, **settings):
    return ModelDetector(EfficientDetSettings(**settings).load(device), classes)


@pytest.fixture(scope="module")
def frame(scenes):
    return read(scenes).videos[1].frame(0)


def test_the_fast_path_gives_the_boxes_of_effdets_predictor(coco_checkpoint, frame):
    stock = effdet.create_model("tf_efficientdet_d0", "predict", checkpoint_path=str(coco_checkpoint)).eval()
    padded, info = ResizePad(512, fill_color=PADDING_COLOUR)(PIL.Image.fromarray(frame.pixels), {})
    pixels = Normalise()(torch.from_numpy(np.array(padded)).permute(2, 0, 1)[None])
    with torch.no_grad():
        about = {"img_scale": torch.tensor([info["img_scale"]]), "img_size": torch.tensor([[960, 540]])}
        expected = stock(pixels, about)[0].double().numpy()
    expected = expected[expected[:, 4] > 0.25]
    ours = detector(("car", "truck"), model="d0", weights=str(coco_checkpoint))

    with meter.Stopwatch() as cost:
        found = ours.detect_image(frame.pixels)

    assert len(expected) > 10 and {network.backend for network in ours.model.networks} == {"onnxruntime"}
    assert cost.macs / 1e9 == pytest.approx(2.492, abs=5e-4)
    same_class = (expected[:, 5, None] == 8) == (found.labels == 1)
    twins = (iou_matrix(expected[:, :4], found.xyxy) * same_class).argmax(axis=1)
    assert found.xyxy[twins] == pytest.approx(expected[:, :4], abs=0.5)  # resizing differs by a grey level
    assert found.scores[twins] == pytest.approx(expected[:, 4], abs=0.02)


@pytest.mark.parametrize("backend", ["onnxruntime", "torch"])
@pytest.mark.parametrize("model", ["d0", "d6"], ids=["weighted fusion", "plain sum"])
def test_the_rewritten_network_is_the_same_function(model, backend):
    torch.manual_seed(0)
    network, x = (
        Architecture.standard(model).model_copy(update={"size": (256, 128)}).build(2),
        torch.randn(2, 3, 128, 256),
    )
    with torch.no_grad():
        for name, parameter in network.named_parameters():
            if "edge_weights" in name or "bn" in name:
                parameter += 0.3 * torch.randn_like(parameter)
        for layer in network.modules():
            layer.momentum = 1.0
        network.train()(x)  # gives the batch norms statistics, without which the signal dies out
        expected = network.eval()(x)
        actual = rewrite(network, backend)(x)
    assert expected[0][0].std() > 0.05
    torch.testing.assert_close(actual, expected, atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("size", ["640x360", "1024x576", "700x500"])
def test_boxes_land_on_the_objects_at_any_size(scenes, frame, size):
    truth = read(scenes).videos[1].labels.in_frame(0)
    found = detector(weights="demo", size=size, backend="torch").detect(frame)
    assert np.median(iou_matrix(truth.xyxy, found.xyxy[found.scores > 0.3]).max(axis=1)) > 0.85


def test_cars_and_trucks_merge_into_vehicles(coco_checkpoint, frame):
    found = detector(model="d0", weights=str(coco_checkpoint), backend="torch").detect(frame)
    assert len(found) > 10 and np.triu(iou_matrix(found.xyxy, found.xyxy), 1).max() <= 0.5


def test_coco_weights_come_from_torchs_cache_or_the_error_says_where_to_put_them(
    coco_checkpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    config = effdet.config.model_config.efficientdet_model_param_dict["tf_efficientdet_d0"]
    served = tmp_path / "site" / "d0-00000000.pth"
    monkeypatch.setitem(config, "url", served.as_uri())
    with pytest.raises(BadInput, match=f"cannot download the COCO weights.*as {tmp_path}/hub/checkpoints/d0-0"):
        detector(model="d0")
    served.parent.mkdir()
    shutil.copy(coco_checkpoint, served)
    with pytest.raises(BadInput, match="invalid hash"):
        detector(model="d0")

    from vodbench.digests import file_sha256

    sha256 = file_sha256(served)
    monkeypatch.setitem(config, "url", served.rename(served.with_name(f"d0-{sha256[:8]}.pth")).as_uri())
    assert detector(model="d0").model.provenance.record.sha256 == sha256


def test_a_trainers_checkpoint_loads(coco_checkpoint, tmp_path):
    state = {f"module.model.{name}": tensor for name, tensor in torch.load(coco_checkpoint).items()}
    torch.save({"state_dict": state, "epoch": 3, "args": argparse.Namespace(lr=1)}, tmp_path / "last.pth.tar")
    loaded = detector(model="d0", weights=str(tmp_path / "last.pth.tar")).model.detector
    assert torch.equal(loaded.box_net.predict.conv_pw.bias, state["module.model.box_net.predict.conv_pw.bias"])


def test_weights_are_never_partly_random(coco_checkpoint, tmp_path):
    state = torch.load(coco_checkpoint)
    del state["box_net.predict.conv_pw.bias"]
    torch.save(state, tmp_path / "partial.pth")
    for settings, message in (
        ({"model": "d0", "weights": str(tmp_path / "partial.pth")}, "Missing key"),
        ({"model": "d1", "weights": str(coco_checkpoint)}, "not weights of tf_efficientdet_d1"),
        ({"weights": str(coco_checkpoint)}, "add 'model'"),
        ({"model": "d1", "weights": "demo"}, "holds a d0, not a d1"),
        ({"model": "d0", "weights": "imagenet"}, "leaves the heads random"),
        ({"model": "d0", "weights": str(coco_checkpoint), "class_names": ["car"]}, "has 90 classes"),
        (
            {"model": "d0", "weights": str(write(tmp_path / "cut.pth", coco_checkpoint.read_bytes()[:9999]))},
            "cut short",
        ),
    ):
        with pytest.raises(BadInput, match=message):
            detector(**settings)


def test_loading_runs_no_code_from_the_file(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    torch.save({"state_dict": Trap()}, tmp_path / "trap.pth")
    with pytest.raises(BadInput, match="never loaded"):
        detector(model="d0", weights=str(tmp_path / "trap.pth"))
    assert not (tmp_path / "sprung").exists()


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["fp32", "fp16"])
def test_a_gpu_gives_the_cpus_boxes(scenes, precision):
    on_cpu, gpu = detector(weights="demo"), Device(gpu=True)
    on_gpu = detector(weights="demo", device=gpu, precision=precision)
    for frame in read(scenes).videos[1].frames():
        with gpu.in_use():
            expected, found = on_cpu.detect(frame), on_gpu.detect(frame)
        litter = [torch.full((2**k,), torch.nan, device="cuda") for k in range(20) for _ in range(50)]
        del litter  # it overwrote any memory that the graph reads but does not own
        assert np.median(iou_matrix(expected.xyxy[expected.scores > 0.5], found.xyxy).max(axis=1)) > 0.98
    assert {network.backend for network in on_gpu.model.networks} == {"cuda_graph"}
