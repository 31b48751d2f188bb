"""A video file, through PyAV. Its frames are numbered as they are decoded, and turned upright."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from vodbench.arrays import Floats, Image, Ints
from vodbench.digests import digest
from vodbench.errors import BadInput
from vodbench.paths import AnyPath, cause_of, versions
from vodbench.sources import Decode, check_size

_CONTAINERS = (".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv")
_RARER = (".flv", ".ogv", ".3gp", ".asf", ".dav", ".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg")
_NOMINAL_FPS = 25.0


def is_video_file(name: str) -> bool:
    return name.lower().endswith(_CONTAINERS + _RARER)


@dataclass(frozen=True, eq=False)
class VideoFile:
    path: AnyPath
    version: tuple[int, int]
    frames: range  # those of the file that this source has
    upright_size: tuple[int, int]
    all_times: Floats  # seconds, for each of the file's frames
    fps: float  # the file's mean
    key_frames: Ints  # where decoding can start, and the time stamps there
    key_stamps: Ints

    @classmethod
    def open(cls, path: AnyPath) -> Self:
        """Reads the packets' time stamps, and decodes only the first frame."""
        with _opened(path) as (container, stream):
            first = next(container.decode(stream), None)
            if first is None:
                raise BadInput(f"{path}: has no frame that can be decoded")
            size = (first.height, first.width) if _quarter_turns(first) % 2 else (first.width, first.height)
        with _opened(path) as (container, stream):
            rate, unit, promised = float(stream.guessed_rate or _NOMINAL_FPS), float(stream.time_base), stream.frames
            packets = [(p.pts, p.is_keyframe, p.is_discard) for p in container.demux(stream) if p.size]
            if len(packets) < promised and "mp4" in container.format.name and not any(p[2] for p in packets):
                raise BadInput(f"{path}: is cut short: it holds {len(packets)} of its {promised} frames")
        stamps = [pts for pts, _, discarded in packets if not discarded]
        keys = [pts for pts, is_key, discarded in packets if is_key and not discarded]
        if None in stamps or len(set(stamps)) < len(stamps) or first.pts not in stamps:  # as in a bare H.264 stream
            times, ordered, keys = np.arange(len(stamps)) / rate, np.empty(0, np.int64), []
        else:  # what comes before the first decoded frame depends on frames that were cut away
            ordered = np.sort([pts for pts in stamps if pts >= first.pts])
            times, keys = (ordered - ordered[0]) * unit, sorted(pts for pts in keys if pts > first.pts)
        fps = float((len(times) - 1) / times[-1]) if len(times) > 1 else rate
        key_stamps, version = np.array(keys, np.int64), versions(path.parent, [path.name])[0]
        starts = np.searchsorted(ordered, key_stamps)
        return cls(path, version, range(len(times)), size, times, round(fps, 3), starts, key_stamps)

    @property
    def length(self) -> int:
        return len(self.frames)

    @property
    def times(self) -> Floats:
        times = self.all_times[self.frames.start : self.frames.stop : self.frames.step]
        return times - times[0]

    def size(self) -> tuple[int, int]:
        return self.upright_size

    def check(self, length: int) -> None:
        if length > self.length:
            raise BadInput(f"{self.path}: has {self.length} frames, but its labels describe {length}")

    def decode(self, index: int) -> Image:
        return _upright(_shared_decoder(self, os.getpid(), threading.get_ident()).picture(self.frames[index]))

    def stream(self, length: int, helpers: int) -> Iterator[Decode]:
        """Nothing is decoded until it is used. A picture that the decoder passes waits in its frame."""
        decoder, waiting = _Decoder(self, 1 + helpers), deque[weakref.ref[_Slot]]()
        for number in self.frames[:length]:
            slot = _Slot(number, decoder, waiting)
            while waiting and waiting[0]() is None:
                waiting.popleft()
            waiting.append(weakref.ref(slot))
            yield slot

    def place(self, index: int) -> str:
        return f"{self.path}, frame {self.frames[index]}"

    def stamp(self, length: int) -> str:
        return digest(self.version, self.frames.start, self.frames.step)

    def first_digest(self) -> str:
        return digest(self.decode(0))

    def excerpt(self, frames: range) -> Self:
        self.check(frames[-1] + 1)
        return replace(self, frames=self.frames[frames.start : frames.stop : frames.step])


class _Slot:
    def __init__(self, number: int, decoder: "_Decoder", waiting: deque[weakref.ref["_Slot"]]) -> None:
        self.number, self.picture, self._decoder, self._waiting = number, None, decoder, waiting

    def __call__(self) -> Image:
        while self.picture is None and self._waiting:
            if (slot := self._waiting.popleft()()) is not None:
                slot.picture = self._decoder.picture(slot.number)
        picture, self.picture = self.picture or self._decoder.picture(self.number), None
        return _upright(picture)


class _Decoder:
    """Goes on from where it is if that is nearer than a key frame, and otherwise seeks."""

    def __init__(self, file: VideoFile, threads: int = 1) -> None:
        self._file, self._threads = file, threads
        self._pictures: Iterator[Any] = iter(())
        self._next = len(file.all_times)

    def picture(self, number: int) -> Any:
        key = int(np.searchsorted(self._file.key_frames, number, side="right")) - 1
        start = int(self._file.key_frames[key]) if key >= 0 else 0
        if number < self._next or start > self._next + 1:
            self._pictures, self._next = _pictures_from(self._file, key, self._threads), start
        for picture in self._pictures:
            self._next += 1
            if self._next > number:
                return picture
        count = len(self._file.all_times)
        raise BadInput(f"{self._file.path}: is damaged: only {self._next} of its {count} frames can be decoded")


@lru_cache(maxsize=4)
def _shared_decoder(file: VideoFile, _process: int, _thread: int) -> _Decoder:
    return _Decoder(file)


def _pictures_from(file: VideoFile, key: int, threads: int) -> Iterator[Any]:
    """From that key frame on, or from the start if it is -1. Some containers overshoot a seek, so it backs off."""
    for earlier in (*range(key, max(key - 3, -1), -1), -1):
        with _opened(file.path) as (container, stream):
            stream.thread_type, stream.thread_count = "AUTO", threads
            if earlier >= 0:
                container.seek(int(file.key_stamps[earlier]), stream=stream)
            pictures = container.decode(stream)
            if key < 0:
                yield from pictures
                return
            for picture in pictures:
                if picture.pts == file.key_stamps[key]:
                    yield picture
                    yield from pictures
                    return
                if earlier >= 0 and picture.key_frame and (picture.pts or 0) > file.key_stamps[key]:
                    break


@contextmanager
def _opened(path: AnyPath) -> Iterator[tuple[Any, Any]]:
    import av  # slow to import, and only video files need it

    faults = av.FFmpegError, OSError  # named now, since a reader may be closed as Python shuts down
    try:
        # No protocol is allowed, so a playlist under a video's name can open nothing else.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None:
                raise BadInput(f"{path}: holds no video that can be decoded")
            check_size(path, stream.codec_context.width or 1, stream.codec_context.height or 1)  # type: ignore[attr-defined]
            yield container, stream
    except faults as error:
        raise BadInput(f"{path}: not a readable video ({cause_of(error)})") from error


def _quarter_turns(picture: Any) -> int:
    """Counterclockwise, from the file's rotation tag."""
    return round(picture.rotation / 90) % 4


def _upright(picture: Any) -> Image:
    return np.ascontiguousarray(np.rot90(picture.to_ndarray(format="rgb24"), _quarter_turns(picture)))
