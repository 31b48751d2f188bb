"""EfficientDet-D0 at 512x512 from JPEG to stored boxes: `vodbench run` against a loop over effdet's predictor.

Each is timed as a whole process on a short and on a long stretch of one video. The difference leaves out start-up.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from harness import python, run_experiment, write_coco_shaped_d0
from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.datasets.rendered import RenderedScenes, render


def plain_loop(weights: str, device: str, out: str, *images: str) -> None:
    import effdet
    import numpy as np
    import pandas as pd
    import PIL.Image
    import torch
    from effdet.data.transforms import ResizePad

    torch.set_num_threads(1)
    bench = effdet.create_model("tf_efficientdet_d0", "predict", checkpoint_path=weights).eval().to(device)
    mean, std = (
        255 * torch.tensor(v, device=device).view(3, 1, 1) for v in ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    )
    transform, rows = ResizePad(512, fill_color=(124, 116, 104)), []
    for path in images:
        image = PIL.Image.open(path).convert("RGB")
        padded, about = transform(image, {})
        pixels = (torch.from_numpy(np.array(padded)).to(device).permute(2, 0, 1) - mean) / std
        info = {
            "img_scale": torch.tensor([about["img_scale"]], device=device),
            "img_size": torch.tensor([image.size], device=device),
        }
        with torch.no_grad():
            rows.append(bench(pixels[None].contiguous(), info)[0].cpu().numpy())
    pd.DataFrame(np.concatenate(rows), columns=["x1", "y1", "x2", "y2", "score", "label"]).to_parquet(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="default: a rendered scene")
    parser.add_argument("--frames", type=int, default=240)
    options = parser.parse_args()
    data = options.data or render(RenderedScenes(scenes=1, frames=options.frames), "test")
    video = read_dataset(DatasetSettings(path=data, max_frames=options.frames)).videos[0]
    images = [video.require_images().file(index) for index in range(video.length)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_coco_shaped_d0(weights := folder / "d0.pth")

        def ours(frames: int) -> float:
            return run_experiment(
                folder / f"run{frames}",
                "--device=cpu",
                datasets=[{"path": str(data.resolve()), "videos": [video.name], "max_frames": frames}],
                detectors={"d0": {"kind": "efficientdet", "model": "d0", "weights": str(weights)}},
                methods=[{"method": "per_frame", "detector": "d0"}],
            ).seconds

        def effdet(frames: int) -> float:
            return python(__file__, "plain-loop", weights, "cpu", folder / "out.parquet", *images[:frames]).seconds

        ms = {}
        for timed in (effdet, ours):
            timed(1)  # fills the disk's and numba's caches
            short, long = timed(4), timed(video.length)
            ms[timed] = 1000 * (long - short) / (video.length - 4)
            print(f"{timed.__name__}: {ms[timed]:.1f} ms a frame; {long:.1f} s for {video.length} frames with start-up")
    print(f"vodbench runs {ms[effdet] / ms[ours]:.2f}x as many frames per second")


if __name__ == "__main__":
    plain_loop(*sys.argv[2:]) if sys.argv[1:2] == ["plain-loop"] else main()
