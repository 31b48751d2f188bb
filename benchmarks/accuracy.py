"""The AP of an EfficientDet from `vodbench train`, on the fast path and through effdet's own predictor."""

import argparse
import tempfile
from pathlib import Path

import effdet
import numpy as np
import pandas as pd
import PIL.Image
import torch
from effdet.data.transforms import ResizePad

from harness import run_experiment
from vodbench import api
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.detectors.efficientdet.architecture import read_checkpoint
from vodbench.detectors.efficientdet.model import Normalise
from vodbench.network.pixels import PADDING_COLOUR


@torch.no_grad()
def effdets_boxes(weights: Path, data: Path) -> pd.DataFrame:
    checkpoint = read_checkpoint(str(weights), None)
    bench = effdet.DetBenchPredict(checkpoint.build(checkpoint.architecture)).eval()
    transform, rows = ResizePad(checkpoint.architecture.canvas[::-1], fill_color=PADDING_COLOUR), []
    for video in read_dataset(DatasetSettings(path=data)).videos:
        for frame in video.frames():
            padded, about = transform(PIL.Image.fromarray(frame.pixels), {})
            info = {
                "img_scale": torch.tensor([about["img_scale"]]),
                "img_size": torch.tensor([[frame.width, frame.height]]),
            }
            found = bench(Normalise()(torch.from_numpy(np.array(padded)).permute(2, 0, 1)[None]), info)[0].tolist()
            rows += [
                (video.name, frame.index, *row[:5], checkpoint.classes[int(row[5]) - 1]) for row in found if row[5]
            ]
    return pd.DataFrame(rows, columns=["video", "frame", "x1", "y1", "x2", "y2", "score", "label"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--weights", "--data"):
        parser.add_argument(name, type=lambda text: Path(text).resolve(), required=True)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        stock, run = Path(name, "effdet.parquet"), Path(name, "run")
        effdets_boxes(options.weights, options.data).to_parquet(stock)
        detectors, methods = {"d": {"weights": str(options.weights)}}, [{"method": "per_frame", "detector": "d"}]
        run_experiment(run, datasets=[str(options.data)], detectors=detectors, methods=methods)
        for title, boxes in (("effdet", stock), ("vodbench", run)):
            scores = api.score(options.data, boxes, protocol="coco")
            print(f"{title}: COCO AP {100 * scores['ap']:.2f}, AP50 {100 * scores['subsets']['ap50']:.2f}")


if __name__ == "__main__":
    main()
