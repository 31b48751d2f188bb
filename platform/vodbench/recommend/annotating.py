"""Runs a pipeline over one video, and writes its boxes and a copy with them drawn in."""

import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2

from vodbench.arrays import Image
from vodbench.detections import Detections
from vodbench.engine.live import Pipeline
from vodbench.files import publish
from vodbench.footage import Video
from vodbench.frame import Frame
from vodbench.network.pixels import rounded_up
from vodbench.paths import AnyPath
from vodbench.progress import Progress
from vodbench.store.tables import BoxWriter

_COLOURS = ((86, 180, 233), (230, 159, 0), (0, 158, 115), (240, 228, 66), (213, 94, 0), (204, 121, 167))
_TIME_BASE = Fraction(1, 90_000)


def annotate(pipeline: Pipeline, video: Video, boxes_file: AnyPath, video_file: AnyPath, min_score: float) -> None:
    """The table has every box, and the video those that score `min_score` or more."""
    waiting: deque[Frame] = deque()

    def remembered() -> Iterator[Frame]:
        for frame in video.frames():
            waiting.append(frame)
            yield frame

    with tempfile.TemporaryDirectory() as scratch, Progress(video.length, "frames") as progress:
        table, film = Path(scratch, "boxes.parquet"), Path(scratch, "video.mp4")
        with closing(BoxWriter(table, video.name, pipeline.classes)) as writer, av.open(film, "w") as container:
            rate = Fraction(video.fps).limit_denominator(1001)
            stream = container.add_stream("h264", rate=rate, options={"preset": "veryfast"})
            stream.width, stream.height = rounded_up((video.width, video.height), 2)  # H.264 needs even sides
            stream.codec_context.time_base = _TIME_BASE
            for boxes in pipeline.run(remembered()):
                frame = waiting.popleft()
                writer.add(boxes)
                drawn = _drawn(frame, boxes[boxes.scores >= min_score], pipeline.classes)
                picture = av.VideoFrame.from_ndarray(drawn, "rgb24")
                picture.pts, picture.time_base = round(frame.time_s / _TIME_BASE), _TIME_BASE
                container.mux(stream.encode(picture))
                progress.advance(1)
            container.mux(stream.encode())
        publish(table, boxes_file)
        publish(film, video_file)


def _drawn(frame: Frame, boxes: Detections, classes: tuple[str, ...]) -> Image:
    image = cv2.copyMakeBorder(frame.pixels, 0, frame.height % 2, 0, frame.width % 2, cv2.BORDER_REPLICATE)
    weight = max(1, round(frame.width / 640))
    pixels = boxes.xyxy.clip(-1e5, 1e5).round().astype(int).tolist()
    for corners, score, label in zip(pixels, boxes.scores, boxes.labels, strict=True):
        colour, corner = _COLOURS[label % len(_COLOURS)], (corners[0], max(corners[1] - 3, 10))
        cv2.rectangle(image, corners[:2], corners[2:], colour, weight)
        text = f"{classes[label]} {score:.2f}"
        cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.25 * weight + 0.1, colour, 1, cv2.LINE_AA)
    return image
