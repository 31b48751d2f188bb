import pytest
import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn

from factories import read
from vodbench import meter
from vodbench.detectors.kinds import TorchvisionSettings
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.hardware import Device
from vodbench.methods.dff import Dff
from vodbench.network.macs import count_macs


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    """torchvision's own detector with random weights, damped so that its scores differ, and its checkpoint."""
    torch.manual_seed(0)
    options = {"num_classes": 3, "min_size": 180, "max_size": 320, "box_score_thresh": 0.001}
    model = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, **options).eval().requires_grad_(False)
    for name, weight in model.named_parameters():
        if name.endswith("bn3.weight"):
            weight *= 0.2
    path = tmp_path_factory.mktemp("rcnn") / "rcnn.pth"
    torch.save({"model": model.state_dict()}, path)
    return model, {"weights": str(path), "class_names": ["a", "b"], "size": "320x180"}


def test_the_split_model_gives_torchvisions_boxes_at_its_cost(stock, scenes):
    model, settings = stock
    pixels = read(scenes).videos[0].frame(0).pixels
    detector = ModelDetector(TorchvisionSettings(**settings).load(Device()), ["a", "b"])
    (expected,), macs = count_macs(lambda: model([torch.tensor(pixels).permute(2, 0, 1) / 255]))

    with meter.Stopwatch() as cost:
        found = detector.detect_image(pixels)
    key, carried = Dff(detector, 2).run(Frame.of_pixels(index, pixels) for index in range(2))

    assert len(found) == 100 and cost.macs == macs and detector.model.backend == "onnxruntime"
    assert found.xyxy[:10] == pytest.approx(expected["boxes"][:10].numpy(), abs=0.05)
    assert found.scores == pytest.approx(expected["scores"].numpy(), abs=1e-4)
    assert (found.labels[:10] + 1).tolist() == expected["labels"][:10].tolist()
    assert carried.xyxy[:3] == pytest.approx(key.xyxy[:3], abs=0.05)


def test_classes_that_the_data_set_lacks_take_none_of_the_places(stock, scenes):
    pixels = read(scenes).videos[0].frame(0).pixels
    model = TorchvisionSettings(**stock[1] | {"size": "96x54"}, max_detections=5, backend="torch").load(Device())
    assert [len(ModelDetector(model, [name]).detect_image(pixels)) for name in "ab"] == [5, 5]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "fasterrcnn_resnet101_fpn"}, "not weights of fasterrcnn_resnet101_fpn"),
        ({"model": "fasterrcnn_resnet101_fpn", "weights": "coco"}, "has no COCO weights"),
        ({"class_names": None}, "has 2 classes; name them"),
        ({"weights": "demo"}, "not the weights of a Faster R-CNN"),
    ],
)
def test_weights_that_do_not_fit_are_refused(stock, change, message):
    with pytest.raises(BadInput, match=message):
        TorchvisionSettings(**stock[1] | change).load(Device())
