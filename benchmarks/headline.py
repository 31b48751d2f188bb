"""Every method with D1 on key frames and D0 as the light detector, against the same configs one by one on stock effdet.

Both sides run the same methods, on one core, after a warm-up. The networks are untrained, with as many confident boxes
as the video has labels, so that the trackers have their usual work.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import effdet
import numpy as np
import PIL.Image
import torch
from effdet.bench import _batch_detection, _post_process
from effdet.data.transforms import ResizePad

from harness import keep_to_one_core, write_experiment
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.detections import Detections
from vodbench.detectors.base import Features
from vodbench.detectors.efficientdet.model import Normalise
from vodbench.engine.plan import Plan
from vodbench.engine.worker import run_task
from vodbench.experiment import read_experiment
from vodbench.footage import Video
from vodbench.hardware import Device
from vodbench.methods.catalogue import method_names
from vodbench.network.pixels import PADDING_COLOUR
from vodbench.store.manifest import Failure

PERSON, CLASSES, ANCHORS = 0, 90, 9


class StockDetector:
    """effdet's `DetBenchPredict`, cut in two after the backbone for the sake of `dff`."""

    def __init__(self, model: str, weights: Path | None = None) -> None:
        name, file = f"tf_efficientdet_{model}", str(weights or "")
        self.bench = effdet.create_model(name, "predict", checkpoint_path=file, pretrained_backbone=False).eval()
        self.side = self.bench.config.image_size[0]

    def detect(self, frame):
        return self.heads(self.features(frame))

    def detect_image(self, image):
        return self.heads(self._features(image))

    def features(self, frame):
        return frame.shared(self, lambda: self._features(frame.pixels))  # every config gets frames of its own

    def input_size(self, width, height):
        return tuple(int(side * self.side / max(width, height)) for side in (width, height))

    def prepared(self, image):
        padded = ResizePad(self.side, fill_color=PADDING_COLOUR)(PIL.Image.fromarray(image), {})[0]
        return Normalise()(torch.from_numpy(np.array(padded)).permute(2, 0, 1)[None]).contiguous()

    def _features(self, image):
        size, maps = image.shape[1::-1], self.bench.model.backbone(self.prepared(image))
        return Features(tuple(maps), size, self.input_size(*size), (self.side, self.side))

    def heads(self, features):
        bench, levels = self.bench, self.bench.model.fpn(list(features.maps))
        outputs = bench.model.class_net(levels), bench.model.box_net(levels)
        scores, boxes, rows, labels = _post_process(*outputs, bench.num_levels, bench.num_classes)
        found = _batch_detection(1, scores, boxes, bench.anchors.boxes, rows, labels)[0].double().numpy()
        found = found[found[:, 5] == PERSON + 1]
        return Detections.untracked(features.in_image(found[:, :4]), found[:, 4], np.zeros(len(found), np.int64))


def write_untrained(model: str, video: Video, path: Path) -> None:
    torch.manual_seed(0)
    stock = StockDetector(model)
    network, image = stock.bench.model, stock.prepared(video.frame(0).pixels)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    network.train()(image)
    network.eval()
    network.box_net.predict.conv_pw.weight *= 0.01
    head = network.class_net.predict.conv_pw
    weight, bias = head.weight.view(ANCHORS, CLASSES, -1), head.bias.view(ANCHORS, CLASSES)
    bias[:] = 0
    logits = torch.cat([level[0, PERSON::CLASSES].flatten() for level in network(image)[0]])
    weight /= logits.std()
    bias[:] = -12
    bias[:, PERSON] = -(logits / logits.std()).topk(len(video.labels) // video.length + 1).values[-1]
    torch.save(network.state_dict(), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=lambda text: Path(text).resolve(), required=True, help="PETS09")
    parser.add_argument("--frames", type=int, default=33)
    options = parser.parse_args()
    keep_to_one_core()
    video = read_dataset(DatasetSettings(path=options.data, max_frames=options.frames)).videos[0]
    others = [name for name in method_names() if name != "per_frame"]
    methods = [
        {"method": "per_frame", "detector": ["d1", "d0"]},
        {"method": others, "detector": "d1", "light_detector": "d0", "interval": [4, 8, 16]},
    ]
    with tempfile.TemporaryDirectory() as name, Device().in_use(), torch.no_grad():
        files = {model: Path(name, f"{model}.pth") for model in ("d0", "d1")}
        for model, file in files.items():
            write_untrained(model, video, file)
        detectors = {model: {"model": model, "weights": str(file)} for model, file in files.items()}
        datasets = [{"path": str(options.data), "videos": [video.name], "max_frames": video.length}]
        plan = Plan(
            read_experiment(write_experiment(Path(name, "e"), datasets=datasets, detectors=detectors, methods=methods))
        )
        (task,), configs = plan.tasks(set(plan.keys)), plan.experiment.configs
        stock = {model: StockDetector(model, file) for model, file in files.items()}

        def ours() -> None:
            if isinstance(result := run_task(task, False, lambda _: None), Failure):
                raise SystemExit(result.cause)

        def one_by_one() -> Iterator[Detections]:
            for config in configs:
                bound = {field: stock[model] for field, model in config.detectors.items()}
                yield from config.type.instance(config.settings, bound).run(video.frames())

        seconds = []
        for work in (
            ours,
            ours,
            lambda: [d.detect(video.frame(0)) for d in stock.values()],
            lambda: list(one_by_one()),
        ):
            start = time.perf_counter()
            work()
            seconds.append(time.perf_counter() - start)
    cold, warm, _, theirs = seconds
    print(f"{len(configs)} configs on {video.length} frames: {warm:.1f} s against {theirs:.1f}, {theirs / warm:.2f}x")
    print(f"Loading and compiling take {cold - warm:.1f} s more, once in each process")


if __name__ == "__main__":
    main()
