"""`kind: onnx` from pixels to boxes on one core, against ONNX Runtime alone on an input that is ready.

The network is untrained. It has a nano YOLO's outputs and about its MACs, and gives some thousands of candidates.
"""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from harness import keep_to_one_core, seconds
from vodbench import meter
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes
from vodbench.detectors.kinds import OnnxSettings
from vodbench.detectors.model import ModelDetector
from vodbench.hardware import Device
from vodbench.network.backbones import conv
from vodbench.network.backends import session_options

SIDE, CLASSES = 640, 80


class Yolo(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(conv(3, 16, 2), conv(16, 32, 2), conv(32, 32))
        widths = (64, 128, 256)
        self.levels = nn.ModuleList(nn.Sequential(conv(n // 2, n, 2), *(conv(n, n) for _ in range(4))) for n in widths)
        self.heads = nn.ModuleList(nn.Conv2d(n, 4 + CLASSES, 1) for n in widths)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        features, cells = self.stem(pixels), []
        for level, head in zip(self.levels, self.heads, strict=True):
            cells.append(head(features := level(features)).flatten(2))
        rows = torch.cat(cells, dim=2)
        return torch.cat([SIDE * rows[:, :2].sigmoid(), 60 * rows[:, 2:4].exp(), (3 * rows[:, 4:] - 9).sigmoid()], 1)


def main(folder: Path) -> None:
    import onnxruntime  # after vodbench has turned its telemetry off

    image = read_dataset(DatasetSettings(rendered=RenderedScenes(scenes=6, frames=65))).videos[0].frame(0).pixels
    ready = cv2.dnn.blobFromImage(image, 1 / 255, (SIDE, SIDE))
    torch.manual_seed(0)
    network = Yolo()
    for _ in range(50):  # so that the batch norms fit the image
        network(torch.from_numpy(ready[..., ::2, ::2].copy()))
    torch.onnx.export(network.eval(), (torch.from_numpy(ready),), file := folder / "yolo.onnx", dynamo=False)
    session = onnxruntime.InferenceSession(file, session_options(1))
    bare = partial(session.run, None, {session.get_inputs()[0].name: ready})
    model = OnnxSettings(model=file).load(Device())
    print(f"{np.count_nonzero(bare()[0][0, 4:] > 0.001):,} candidates")
    for classes in (["vehicle"], list(model.classes)):
        for size in ((960, 540), (3840, 2160)):
            detect = partial(ModelDetector(model, classes).detect_image, cv2.resize(image, size))
            ours, floor = seconds(detect, 20), seconds(bare, 20)
            with meter.Stopwatch() as cost:
                detect()
            spent = f"{cost.macs / 1e9:.1f} GMACs in {1000 * ours:.1f} ms, {ours / floor:.2f}x the bare network"
            print(f"{len(classes)} classes at {size[0]}x{size[1]}: {spent}")


if __name__ == "__main__":
    keep_to_one_core()
    with tempfile.TemporaryDirectory() as name, Device().in_use(), torch.no_grad():
        main(Path(name))
