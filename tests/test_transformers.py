import numpy as np
import PIL.Image
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from factories import read
from vodbench import meter
from vodbench.boxes import clip, iou_matrix
from vodbench.detectors.kinds import TransformersSettings
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.hardware import Device

NAMES = {"id2label": {0: "car", 1: "dog"}}


def detector(model, classes, **settings):
    return ModelDetector(TransformersSettings(model=str(model), **settings).load(Device(threads=2)), classes)


def save_small(family, folder):
    """Random weights: only the agreement with the library's own route matters."""
    torch.manual_seed(0)
    if family == "yolos":
        sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
        config = transformers.YolosConfig(**sizes, **NAMES, image_size=[64, 64], num_detection_tokens=8)
        processor = transformers.YolosImageProcessor(size={"shortest_edge": 64, "longest_edge": 128})
    else:
        backbone = transformers.RTDetrResNetConfig(depths=[1] * 4, hidden_sizes=[16] * 4, out_indices=[2, 3, 4])
        sizes = {"encoder_in_channels": [16] * 3, "decoder_layers": 1, "num_queries": 8}
        config = transformers.RTDetrConfig(backbone_config=backbone, **sizes, **NAMES)
        processor = transformers.RTDetrImageProcessor(size={"height": 64, "width": 64})
    model = transformers.AutoModelForObjectDetection.from_config(config).eval()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return model, processor


@pytest.mark.parametrize("family", ["yolos", "rt_detr"])
def test_a_folders_model_gives_the_librarys_own_boxes(family, scenes, tmp_path):
    model, processor = save_small(family, tmp_path)
    frame = read(scenes).videos[0].frame(0)
    with torch.no_grad():
        outputs = model(**processor(PIL.Image.fromarray(frame.pixels), return_tensors="pt"))
    expected = processor.post_process_object_detection(outputs, 0.001, [(540, 960)])[0]

    found = detector(tmp_path, ("car", "dog"), backend="torch").detect(frame)

    assert len(found) > 0 and found.labels.tolist() == expected["labels"].tolist()
    assert found.xyxy == pytest.approx(clip(expected["boxes"].numpy(), 960, 540), abs=0.01)


def test_a_model_with_weights_missing_or_none_at_all_is_refused(tmp_path):
    with pytest.raises(BadInput, match="cannot be loaded as an object detection model"):
        detector(tmp_path, ("car",))
    save_small("yolos", tmp_path)
    state = load_file(tmp_path / "model.safetensors")
    save_file({name: t.clone() for name, t in state.items() if "bbox" not in name}, tmp_path / "model.safetensors")
    with pytest.raises(BadInput, match="would stay random"):
        detector(tmp_path, ("car",))


def test_detr_gives_its_stored_boxes_and_its_known_macs(real_data):
    from vodbench.store.recordings import open_recording

    dataset = read(real_data / "PETS09")
    frame = dataset.videos[0].frame(0)
    stored = open_recording(real_data / "detections" / "pets09-test-detr.parquet", dataset).boxes
    expected = stored[dataset.videos[0].name].in_frame(0)

    found = detector("facebook/detr-resnet-50", dataset.classes, size="768x576").detect(frame)
    with meter.Stopwatch() as cost:
        detector("facebook/detr-resnet-50", dataset.classes, size="960x540", backend="torch").detect_image(frame.pixels)

    assert np.min(iou_matrix(expected.xyxy[expected.scores > 0.5], found.xyxy).max(axis=1)) > 0.99
    assert cost.macs / 1e9 == pytest.approx(49.018, abs=5e-4)
