"""Each label reader against a plain script that takes the same numbers out of the files and checks nothing.

The same 100,000 boxes are read as one video, and as 1,000. It needs no data.
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL.Image

from harness import keep_to_one_core, seconds
from vodbench.datasets.reading import DatasetSettings, read_dataset

FRAMES, OBJECTS, WIDTH, HEIGHT = 5000, 20, 960, 540

Videos = dict[str, list]  # each is (frames, objects, 4): left, top, width and height
Script = Callable[[], list]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def elements(root: Path, tag: str) -> Iterator[ElementTree.Element]:
    return (element for file in root.rglob("*.xml") for element in ElementTree.parse(file).iter(tag))


def detrac(root: Path, videos: Videos) -> Script:
    def targets(boxes: list) -> str:
        form = '<target id="{}"><box left="{}" top="{}" width="{}" height="{}"/><attribute speed="1"/></target>\n'
        return "".join(form.format(track, *box) for track, box in enumerate(boxes))

    for name, frames in videos.items():
        body = "".join(f'<frame num="{k + 1}">{targets(boxes)}</frame>' for k, boxes in enumerate(frames))
        write(root / f"{name}.xml", f"<sequence>{body}</sequence>")
        (root / "images" / name).mkdir(parents=True)
    return lambda: [[float(value) for value in box.attrib.values()] for box in elements(root, "box")]


def vid(root: Path, videos: Videos) -> Script:
    def item(track: int, x: float, y: float, width: float, height: float) -> str:
        box = f"<xmin>{x}</xmin><ymin>{y}</ymin><xmax>{x + width:.2f}</xmax><ymax>{y + height:.2f}</ymax>"
        return f"<object><trackid>{track}</trackid><name>n02958343</name><bndbox>{box}</bndbox></object>\n"

    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    for name, frames in videos.items():
        for k, boxes in enumerate(frames):
            items = "".join(item(track, *box) for track, box in enumerate(boxes))
            write(root / f"Annotations/VID/val/{name}/{k:06d}.xml", f"<annotation>{size}{items}</annotation>")
    return lambda: [[float(corner.text) for corner in box] for box in elements(root, "bndbox")]


def motchallenge(root: Path, videos: Videos) -> Script:
    for name, frames in videos.items():
        rows = ([k + 1, track, *box, 1, 1, 1] for k, boxes in enumerate(frames) for track, box in enumerate(boxes))
        write(root / name / "gt/gt.txt", "".join(",".join(map(str, row)) + "\n" for row in rows))
        write(root / name / "seqinfo.ini", f"[Sequence]\nimWidth={WIDTH}\nimHeight={HEIGHT}\n")
    return lambda: [row for file in root.rglob("gt.txt") for row in np.loadtxt(file, delimiter=",")]


def cocovid(root: Path, videos: Videos) -> Script:
    images, annotations = [], []
    for number, (name, frames) in enumerate(videos.items()):
        for k, boxes in enumerate(frames):
            image = {"id": len(images), "video_id": number, "frame_id": k, "file_name": f"{name}/{k}.jpg"}
            images.append(image | {"width": WIDTH, "height": HEIGHT})
            common = {"image_id": image["id"], "category_id": 1, "iscrowd": 0}
            for track, box in enumerate(boxes):
                annotations.append(common | {"id": len(annotations), "instance_id": track, "bbox": box})
        (root / "images" / name).mkdir(parents=True)
    listed = [{"id": number, "name": name} for number, name in enumerate(videos)]
    content = {"categories": [{"id": 1, "name": "car"}], "videos": listed, "images": images, "annotations": annotations}
    write(file := root / "val.json", json.dumps(content))
    return lambda: [annotation["bbox"] for annotation in json.loads(file.read_bytes())["annotations"]]


def cvat(root: Path, videos: Videos) -> Script:
    def box(frame: int, x: float, y: float, width: float, height: float) -> str:
        corners = f'xtl="{x}" ytl="{y}" xbr="{x + width:.2f}" ybr="{y + height:.2f}"'
        return f'<box frame="{frame}" {corners} keyframe="{int(frame % 10 == 0)}" outside="0"/>\n'

    size = f"<original_size><width>{WIDTH}</width><height>{HEIGHT}</height></original_size>"
    for name, frames in videos.items():
        task = f"<size>{len(frames)}</size><labels><label><name>car</name></label></labels>{size}"
        tracks = "".join(
            f'<track id="{track}" label="car">{"".join(box(k, *own) for k, own in enumerate(boxes))}</track>'
            for track, boxes in enumerate(zip(*frames, strict=True))
        )
        write(root / f"{name}.xml", f"<annotations><meta><task>{task}</task></meta>{tracks}</annotations>")
    keys = ("frame", "xtl", "ytl", "xbr", "ybr")
    return lambda: [[float(found.get(key)) for key in keys] for found in elements(root, "box")]


def yolo(root: Path, videos: Videos) -> Script:
    write(root / "data.yaml", "names: [car]\n")
    PIL.Image.new("RGB", (WIDTH, HEIGHT)).save(image := root.with_suffix(".jpg"))
    for name, frames in videos.items():
        (root / "images" / name).mkdir(parents=True)
        for k, boxes in enumerate(frames):
            shares = np.array(boxes) / (WIDTH, HEIGHT, WIDTH, HEIGHT)
            rows = (f"0 {x + w / 2:.6f} {y + h / 2:.6f} {w:.6f} {h:.6f}\n" for x, y, w, h in shares)
            write(root / f"labels/{name}/{k:06d}.txt", "".join(rows))
            (root / f"images/{name}/{k:06d}.jpg").hardlink_to(image)
    return lambda: [row for file in root.rglob("*.txt") for row in np.loadtxt(file, ndmin=2)]


def main() -> None:
    formats = {form.__name__: form for form in (detrac, vid, motchallenge, cocovid, cvat, yolo)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(formats), help=", ".join(formats))
    boxes = np.random.default_rng(0).uniform(10, 250, (FRAMES, OBJECTS, 4)).round(2)
    for name in parser.parse_args().formats:
        for count in (1, 1000):
            with tempfile.TemporaryDirectory() as folder:
                videos = {f"MVI_{k}": part.tolist() for k, part in enumerate(np.split(boxes, count))}
                script = formats[name](root := Path(folder, "data"), videos)
                read = partial(read_dataset, DatasetSettings(path=root))
                if {len(script()), sum(len(video.labels) for video in read().videos)} != {FRAMES * OBJECTS}:
                    raise SystemExit(f"{name}: some boxes were not read")
                ours, plain = seconds(read), seconds(script)
                print(f"{name}, {count} videos: {ours:.2f} s, {ours / plain:.2f}x the script's time", flush=True)


if __name__ == "__main__":
    keep_to_one_core()
    main()
