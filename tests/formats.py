"""One clip and one set of detections, written in every format."""

import json
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import PIL.Image

from factories import COLUMNS, write

WIDTH, HEIGHT, FRAMES, NAME = 160, 128, 6, "MVI_7"
# frame, track, x1, y1, x2, y2. The last frame has nothing, and the second object comes late.
LABELS = [(f, 0, 10 + 4 * f, 20, 50 + 4 * f, 52) for f in range(5)] + [(f, 1, 90, 60, 130, 124) for f in (2, 3, 4)]
# frame, x1, y1, x2, y2, score. A shift of one pixel would change which thresholds they pass.
FOUND = [(f, x1 + 1.5 * f, y1 + 1, x2 + 2, y2, 0.9 - 0.07 * f - 0.01 * t) for f, t, x1, y1, x2, y2 in LABELS[1:]]
FOUND += [(5, 5, 5, 25, 25, 0.8)]


def picture(frame):
    image = np.full((HEIGHT, WIDTH, 3), 20 + 8 * frame % 200, np.uint8)
    image[: HEIGHT // 4, : WIDTH // 4] = 255
    return image


def write_images(folder, name, first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for frame in range(FRAMES):
        PIL.Image.fromarray(picture(frame)).save(folder / name.format(frame + first))


def write_video(path, images=None, times=None, rotation=0, codec="h264", **options):
    """`times` are in milliseconds."""
    images = [picture(frame) for frame in range(FRAMES)] if images is None else images
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, rate=25, options={key: str(value) for key, value in options.items()})
        stream.height, stream.width = images[0].shape[:2]
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for k, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            if times:
                frame.pts, frame.time_base = times[k], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def detrac(root):
    frames = "".join(
        f'<frame num="{f + 1}"><target id="{t}">'
        f'<box left="{x1}" top="{y1}" width="{x2 - x1}" height="{y2 - y1}"/></target></frame>'
        for f, t, x1, y1, x2, y2 in LABELS
    )
    write(root / f"{NAME}.xml", f"<sequence>{frames}</sequence>")
    write_images(root / NAME, "img{:05d}.jpg")


def vid(root):
    for frame in range(FRAMES):
        objects = "".join(
            f"<object><trackid>{t}</trackid><name>n02958343</name>"
            f"<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox></object>"
            for f, t, x1, y1, x2, y2 in LABELS
            if f == frame
        )
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        write(root / f"Annotations/VID/val/{NAME}/{frame:06d}.xml", f"<annotation>{size}{objects}</annotation>")
    write(root / "ImageSets/VID/val.txt", "".join(f"{NAME}/{f:06d} {f + 1}\n" for f in range(FRAMES)))
    write_images(root / "Data/VID/val" / NAME, "{:06d}.JPEG", first=0)


def mot(root, as_video=False):
    rows = (f"{f + 1},{t},{x1 + 1},{y1 + 1},{x2 - x1},{y2 - y1},1,1,1\n" for f, t, x1, y1, x2, y2 in LABELS)
    write(root / NAME / "gt/gt.txt", "".join(rows))
    write(root / NAME / "gt/labels.txt", "Car\r\n")
    write_video(root / NAME / "clip.mp4") if as_video else write_images(root / NAME / "img1", "{}.PNG")


def coco_content():
    return {
        "categories": [{"id": 5, "name": "dog"}, {"id": 0, "name": "car"}],
        "videos": [{"id": 0, "name": NAME}],
        "images": [
            {"id": 50 - f, "video_id": 0, "frame_id": f, "file_name": f"{NAME}\\{f + 1}.png"}
            for f in reversed(range(FRAMES))
        ],
        "annotations": [
            {"id": k, "image_id": 50 - f, "category_id": 0, "instance_id": t, "bbox": [x1, y1, x2 - x1, y2 - y1]}
            for k, (f, t, x1, y1, x2, y2) in enumerate(LABELS)
        ],
    }


def cocovid(root):
    write(root / "annotations/val.json", json.dumps(coco_content()).encode("utf-8-sig"))
    write_images(root / "images" / NAME, "{}.png")


def cvat(root, keys_only=False):
    tracks = ""
    for track in (0, 1):
        rows = [row for row in LABELS if row[1] == track]
        boxes = [(row, int(row in (rows[0], rows[-1])), 0) for row in rows] + [((5, *rows[-1][1:]), 1, 1)]
        tracks += f'<track id="{track}" label="car">\n' + "".join(
            f'<box frame="{f}" xtl="{x1}" ytl="{y1}" xbr="{x2}" ybr="{y2}" keyframe="{key}" outside="{outside}"/>\n'
            for (f, _, x1, y1, x2, y2), key, outside in boxes
            if key or not keys_only
        )
        tracks += "</track>"
    task = f"<size>{FRAMES}</size><labels><label><name>car</name></label></labels>"
    meta = f"<meta><task>{task}</task><source>{NAME}.mp4</source></meta>"
    write(root / "annotations.xml", f"<annotations><version>1.1</version>{meta}\n{tracks}</annotations>")
    write_video(root / f"{NAME}.mp4") if keys_only else write_images(root / "images", "frame_{:06d}.PNG", first=0)


def yolo(root, images="images/val/{}/{{}}.jpg", labels="labels/val/{}/{{}}.txt"):
    for frame in {row[0] for row in LABELS}:
        rows = (
            f"1 {(x1 + x2) / 2 / WIDTH} {(y1 + y2) / 2 / HEIGHT} {(x2 - x1) / WIDTH} {(y2 - y1) / HEIGHT}\r\n"
            for f, _, x1, y1, x2, y2 in LABELS
            if f == frame
        )
        write(root / labels.format(NAME).format(frame + (8 if images else 1)), "".join(rows))
    write(root / "data.yaml", "names:\n  0: dog\n  1: car\n")
    if images:
        folder, _, name = images.format(NAME).rpartition("/")
        write_images(root / folder, name, first=8)  # so that 10 must follow 9
    else:
        write_video(root / f"{NAME}.MP4")


DATASETS = {
    "detrac": detrac,
    "vid": vid,
    "mot": mot,
    "mot with a video": lambda root: mot(root, as_video=True),
    "cocovid": cocovid,
    "cvat": cvat,
    "cvat key frames with a video": lambda root: cvat(root, keys_only=True),
    "yolo": yolo,
    "yolo, flat": lambda root: yolo(root, "val/images/{}_{{}}.jpg", "val/labels/{}_{{}}.txt"),
    "darknet": lambda root: yolo(root, "{}/{{}}.jpg", "{}/{{}}.txt"),
    "yolo with a video": lambda root: yolo(root, None, "labels/{}_{{}}.txt"),
}


def found_table(label="car"):
    return pd.DataFrame([(NAME, *row, label) for row in FOUND], columns=COLUMNS)
