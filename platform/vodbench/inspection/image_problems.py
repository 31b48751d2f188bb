"""Images that are missing, damaged or repeated, and videos that are in two splits."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from vodbench.datasets.reading import DatasetSettings, recognise
from vodbench.datasets.sequences import frame_number
from vodbench.errors import BadInput
from vodbench.footage import Dataset, Video
from vodbench.inspection.label_problems import Problem
from vodbench.paths import versions
from vodbench.provenance import SeenVideo
from vodbench.scaling import grey
from vodbench.sources.images import ImageFolder

_DECODED_PIXELS = 400_000_000  # without `full`: about 800 frames of 960x540
_RUN_FRAMES = 100  # the least of each video that is decoded at all
_SAME_PICTURE, _MOVING = 8, 32  # the largest change in grey level, at an eighth of the size
_MOST_VIDEOS_READ = 100  # of another split; of more, only those with the same names


def image_problems(dataset: Dataset, full: bool) -> tuple[list[Problem], int]:
    """With the number of frames that were decoded. The files' names and bytes are checked for all."""
    with_images = [video for video in dataset.videos if video.has_images]
    problems = [
        Problem("missing_image", video.name, None, None, "the video has no images")
        for video in dataset.videos
        if with_images and not video.has_images
    ]
    room, decoded = _DECODED_PIXELS, 0
    for number, video in enumerate(with_images):
        pixels = video.width * video.height
        share = max(_RUN_FRAMES, room // (len(with_images) - number) // pixels) if room > 0 else 0
        count = video.length if full else min(video.length, share)
        room, decoded = room - count * pixels, decoded + count
        found = {(problem.kind, problem.frame): problem for problem in (*_in_pixels(video, count), *_in_files(video))}
        problems += found.values()
    return problems, decoded


def _in_files(video: Video) -> Iterator[Problem]:
    images = video.images
    if images is not None and images.length < video.length and not isinstance(images, ImageFolder):
        yield Problem("missing_image", video.name, images.length, None, f"{images.path} ends before its labels do")
    if not isinstance(images, ImageFolder):
        return
    missing = np.array(images.missing(video.length), np.int64)
    for run in np.split(missing, np.flatnonzero(np.diff(missing) > 1) + 1) if len(missing) else ():
        more = f", and so are the {len(run) - 1} after it" if len(run) > 1 else ""
        yield Problem("missing_image", video.name, int(run[0]), None, f"{images.place(int(run[0]))} is missing{more}")
    present = sorted(index for index in images.names if index < video.length)
    numbers = [frame_number(images.names[index])[1] for index in present]
    if images.listed and not len(missing) and None not in numbers and len(numbers) > 2:
        steps = np.diff(np.array(numbers, np.int64))
        for k in np.flatnonzero(steps > 1.5 * np.median(steps)).tolist():
            yield Problem(
                "missing_image", video.name, k + 1, None, f"the numbers skip from {numbers[k]} to {numbers[k + 1]}"
            )
    sizes = [size for size, _ in versions(images.path, (images.names[index] for index in present))]
    for (a, size_a), (b, size_b) in pairwise(zip(present, sizes, strict=True)):
        if size_a == size_b and images.file(a).read_bytes() == images.file(b).read_bytes():
            yield Problem("repeated_image", video.name, b, None, f"{images.names[b]} is a copy of the image before")


def _in_pixels(video: Video, count: int) -> Iterator[Problem]:
    """A frame that was encoded twice differs a little, so it shows as a standstill between two movements."""
    size, last, changes = (max(1, video.width // 8), max(1, video.height // 8)), None, np.full(count + 1, np.nan)
    for frame in video.excerpt(0, count).frames() if count else ():
        if isinstance(video.images, ImageFolder) and frame.index not in video.images.names:
            last = None
            continue
        try:
            small = grey(frame, size).astype(np.int16)
        except BadInput as error:
            yield Problem("unreadable_image", video.name, frame.index, None, str(error))
            if not isinstance(video.images, ImageFolder):
                break
            small = None
        if last is not None and small is not None:
            changes[frame.index] = np.abs(small - last).max()
        last = small
    still = (changes[1:-1] <= _SAME_PICTURE) & (np.fmin(changes[:-2], changes[2:]) >= _MOVING)
    for index in (np.flatnonzero(still) + 1).tolist():
        yield Problem("repeated_image", video.name, index, None, "it shows the same picture as the frame before")


def shared_videos(settings: DatasetSettings, dataset: Dataset, full: bool) -> Iterator[Problem]:
    if settings.path is None:
        return
    others = {
        name: split for name, split in recognise(settings.path, settings.format).splits.items() if name != dataset.split
    }
    own = {mark: video.name for video in dataset.videos if others for mark in _marks(video, dataset.split)}
    for split, listed in others.items():
        readers, names = listed().readers, set(own.values())
        for name in readers if full or len(readers) <= _MOST_VIDEOS_READ else sorted(names & readers.keys()):
            for twin in sorted({own[mark] for mark in _marks(readers[name](), split) if mark in own}):
                yield Problem("shared_video", twin, None, None, f"it is also in the split '{split}', as {name}")


def _marks(video: Video, split: str) -> set[tuple[str, ...]]:
    """As for the videos that weights were trained on, and also all of the labels, under any name."""
    labels = video.labels
    return SeenVideo.of(video, split).marks() | ({(labels.xyxy.tobytes().hex()[:4096],)} if len(labels) else set())
