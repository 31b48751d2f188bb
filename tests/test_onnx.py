"""Each layout, on a network that really looks: it finds the red rectangle, and answers in its exporter's form."""

import json

import numpy as np
import onnx
import pytest
import torch

from factories import write
from vodbench import meter
from vodbench.detectors.kinds import OnnxSettings
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.hardware import Device

SIDE, CELLS = 256, 32**2 + 16**2 + 8**2
NAMES = ["dog", "car", "bus"]
BOX = (300, 90, 420, 210)
IMAGE = np.zeros((360, 640, 3), np.uint8)
IMAGE[BOX[1] : BOX[3], BOX[0] : BOX[2], 0] = 255


class Finder(torch.nn.Module):
    def __init__(self, layout):
        super().__init__()
        self.layout, self.red = layout, torch.nn.Conv2d(3, 1, 1, bias=False)
        self.red.weight.data = torch.eye(3)[2 if layout == "yolox" else 0].view(1, 3, 1, 1)
        self.full = {"yolox": 255.0, "detr": 2.249, "rfdetr": 2.249}.get(layout, 1.0)  # what pure red becomes

    def forward(self, images, sizes=None):
        mask = ((self.red(images)[0, 0] - self.full).abs() < 0.2 * self.full).float()
        lines = mask.amax(dim=0), mask.amax(dim=1)
        size = torch.stack([line.sum() for line in lines]) + 1e-3
        centre = torch.stack([(line * (torch.ones_like(line).cumsum(0) - 0.5)).sum() for line in lines]) / size
        box, corners = torch.cat([centre, size]), torch.cat([centre - size / 2, centre + size / 2])
        share = box / torch.stack([torch.ones_like(line).sum() for line in lines]).repeat(2)

        def rows(count, *parts):
            """The object twice, so that NMS has work, unless it is set prediction."""
            row = torch.cat([part if torch.is_tensor(part) else torch.tensor(part) for part in parts])
            twice = count > 300
            return torch.cat([row[None].repeat(1 + twice, 1), torch.zeros(count - 1 - twice, len(row))])[None]

        match self.layout:
            case "yolov8":
                return rows(CELLS, box, [0, 0.8, 0]).transpose(1, 2)
            case "yolov5":
                return rows(3 * CELLS, box, [0.8, 0, 1, 0])
            case "yolox":  # from the first cell and the second
                raw = rows(CELLS, centre / 8, (size / 8).log(), [0.8, 0, 1, 0])
                return raw - torch.nn.functional.pad(torch.ones(1, 1), (0, 7, 1, CELLS - 2))
            case "nms":
                return rows(300, corners, [0.8, 1])
            case "ultralytics_rtdetr":
                return rows(300, share, [0.8, 1])
            case "old_ultralytics_rtdetr":
                return rows(300, share, [0, 0.8, 0])
            case "detr":
                return rows(100, [0, 30 + np.log(4), 0, 0.0]).float() + torch.tensor([0, 0, 0, 30]), rows(100, share)
            case "rfdetr":
                return rows(100, share), rows(100, [0, 30 + np.log(4), 0, 0.0]).float() - 30
            case "rtdetr":
                scaled = corners / SIDE * sizes[0].repeat(2)
                return torch.ones(1, 100, dtype=torch.int64), rows(100, scaled), rows(100, [0.8])[..., 0]


def export(file, layout, metadata=None, dynamic=False):
    outputs = {"detr": ["logits", "pred_boxes"], "rfdetr": ["dets", "labels"], "rtdetr": ["labels", "boxes", "scores"]}
    inputs = {"images": torch.rand(1, 3, SIDE, SIDE)}
    inputs |= {"orig_target_sizes": torch.tensor([[SIDE, SIDE]])} if layout == "rtdetr" else {}
    axes = {"images": {0: "batch", 2: "height", 3: "width"}} if dynamic else None
    names = {"input_names": list(inputs), "output_names": outputs.get(layout, ["output0"])}
    torch.onnx.export(Finder(layout), tuple(inputs.values()), file, dynamo=False, dynamic_axes=axes, **names)
    model = onnx.load(file)
    onnx.helper.set_model_props(model, {key: str(value) for key, value in (metadata or {}).items()})
    onnx.save(model, file)
    return file


def detect(file, classes=("car", "dog"), **settings):
    detector = ModelDetector(OnnxSettings(model=file, **settings).load(Device()), classes)
    with meter.Stopwatch() as cost:
        return detector.detect_image(IMAGE), cost


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "layout",
    ["yolov8", "yolov5", "yolox", "nms", "ultralytics_rtdetr", "old_ultralytics_rtdetr", "detr", "rfdetr", "rtdetr"],
)
def test_each_layout_is_recognised_and_gives_the_box_in_the_frames_pixels(tmp_path, layout):
    metadata = {"names": dict(enumerate(NAMES))} | ({"head": "RTDETRDecoder"} if "ultralytics" in layout else {})
    found, cost = detect(export(tmp_path / "m.onnx", layout, metadata))
    assert (found.labels.tolist(), found.scores.tolist()) == ([0], [pytest.approx(0.8, abs=1e-3)])
    assert found.xyxy[0] == pytest.approx(BOX, abs=3) and cost.macs == 3 * SIDE**2


@pytest.mark.filterwarnings("ignore")
def test_a_dynamic_model_takes_the_frames_shape_and_names_from_its_config(tmp_path):
    file = export(tmp_path / "model.onnx", "detr", dynamic=True)
    write(tmp_path / "config.json", json.dumps({"model_type": "detr", "id2label": dict(enumerate(NAMES))}))
    found, cost = detect(file, size="512x512")
    assert found.xyxy[0] == pytest.approx(BOX, abs=2) and cost.macs == 3 * 512 * 288


@pytest.mark.filterwarnings("ignore")
def test_what_a_file_does_not_say_is_asked_for(tmp_path):
    nameless = export(tmp_path / "nameless.onnx", "yolov8")
    assert detect(nameless, classes=["1"])[0].labels.tolist() == [0]
    assert detect(nameless, class_names=["car", "dog", "bus"])[0].labels.tolist() == [1]
    for file, settings, message in [
        (nameless, {}, "none of its classes"),
        (nameless, {"class_names": ["car"]}, "do not fit any layout that is known with 1 classes"),
        (nameless, {"size": 640}, "takes only 256x256"),
        (nameless, {"layout": "detr"}, "do not fit the layout detr"),
        (export(tmp_path / "nms.onnx", "nms"), {}, "does not name its classes"),
        (export(tmp_path / "pose.onnx", "yolov8", {"task": "pose"}), {}, "the task 'pose'"),
        (write(tmp_path / "text.onnx", "hello"), {}, "not an ONNX model"),
    ]:
        with pytest.raises(BadInput, match=message):
            detect(file, **settings)
