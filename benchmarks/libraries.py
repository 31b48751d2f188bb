"""DETR and Faster R-CNN from pixels to boxes at 960x540 on one core, against their own libraries' usual calls."""

import tempfile
from pathlib import Path

import torch
from torchvision.models.detection import fasterrcnn_resnet50_fpn
from torchvision.transforms.functional import to_tensor

from harness import keep_to_one_core, seconds
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes
from vodbench.detectors.kinds import TorchvisionSettings, TransformersSettings
from vodbench.detectors.model import ModelDetector
from vodbench.hardware import Device

DETR = "facebook/detr-resnet-50"


def main(folder: Path) -> None:
    from transformers import AutoImageProcessor, AutoModelForObjectDetection  # after vodbench has turned telemetry off

    image = read_dataset(DatasetSettings(rendered=RenderedScenes(scenes=6, frames=65))).videos[0].frame(0).pixels.copy()
    processor, detr = AutoImageProcessor.from_pretrained(DETR), AutoModelForObjectDetection.from_pretrained(DETR)
    rcnn = fasterrcnn_resnet50_fpn(weights=None, weights_backbone=None, min_size=540, max_size=960).eval()
    torch.save(rcnn.state_dict(), weights := folder / "untrained.pth")

    def transformers() -> None:
        outputs = detr(**processor(image, do_resize=False, return_tensors="pt"))
        processor.post_process_object_detection(outputs, 0.001, [image.shape[:2]])

    for settings, theirs in (
        (TransformersSettings(model=DETR, size="960x540"), transformers),
        (TorchvisionSettings(weights=str(weights), size="960x540"), lambda: rcnn([to_tensor(image)])),
    ):
        detector = ModelDetector(settings.load(Device()), ["vehicle"])
        own, peer = seconds(lambda detector=detector: detector.detect_image(image)), seconds(theirs)
        print(f"{settings.kind}: {1000 * own:.0f} ms against {1000 * peer:.0f}, {peer / own:.2f}x")


if __name__ == "__main__":
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name, Device().in_use(), torch.no_grad():
        main(Path(name))
