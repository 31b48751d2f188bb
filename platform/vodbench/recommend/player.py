"""Plays a config on several live streams, in one process of a capacity test. `capacity` starts it."""

import os
import pickle
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass, field
from itertools import chain, islice, repeat
from threading import Lock

from vodbench import meter
from vodbench.detectors.kinds import DetectorSettings
from vodbench.engine.live import Pipeline
from vodbench.errors import BadInput
from vodbench.experiment import Config
from vodbench.footage import Video
from vodbench.frame import Frame
from vodbench.hardware import Device, blas_threads


@dataclass(frozen=True)
class Stream:
    camera: Video  # played from `first`, round and round
    first: int
    starts_after_s: float

    def opened(self) -> Iterator[Frame]:
        """With the first frame decoded. Seeking to it is work that no camera has."""
        rounds = chain([self.camera.excerpt(self.first, self.camera.length)], repeat(self.camera))
        frames = chain.from_iterable(video.frames() for video in rounds)
        return chain([Frame.of_pixels(0, next(frames).pixels)], frames)


@dataclass(frozen=True)
class Order:
    config: Config
    detectors: dict[str, DetectorSettings]
    classes: Sequence[str] | None
    device: Device
    streams: list[Stream]
    frames: int  # of each stream, after the first
    fps: float
    paced: bool  # or else as fast as it can
    give_up_s: float  # behind the cameras


@dataclass
class Played:
    delays_s: list[list[float]] = field(default_factory=list)  # of each stream's answers
    stage_ms: Counter[str] = field(default_factory=Counter)  # without the first frames, so over whole intervals
    gave_up: bool = False


def play(order: Order) -> Played:
    """A thread for each stream lets it wait for its frames. Only the one that holds the baton works."""
    pipeline = Pipeline.of(order.config, order.detectors, order.classes, order.device)
    baton, played = Lock(), Played()

    def arriving(frames: Iterator[Frame], starts_at: float) -> Iterator[Frame]:
        for index, frame in enumerate(islice(frames, order.frames + 1)):
            with meter.untimed():
                wait = starts_at + index / order.fps - time.monotonic() if order.paced else 0.0
                baton.release()
                time.sleep(max(wait, 0.0))
                baton.acquire()
            played.gave_up |= -wait > order.give_up_s
            if played.gave_up:
                return
            yield Frame.of_pixels(index, frame.pixels, order.fps)  # a camera's every frame must be decoded

    def follow(frames: Iterator[Frame], starts_at: float) -> None:
        delays: list[float] = []
        with baton:
            results = pipeline.method.run(arriving(frames, starts_at))
            while True:
                with meter.Stopwatch(order.device.synchroniser()) as cost:
                    if next(results, None) is None:
                        break
                cost.settle(payer=starts_at)
                played.stage_ms.update(cost.stage_ms if delays else {})
                delays.append(time.monotonic() - starts_at - len(delays) / order.fps)
        played.delays_s.append(delays)

    with order.device.in_use(), blas_threads(order.device.threads), ThreadPoolExecutor(len(order.streams) or 1) as pool:
        opened, start = [(stream.opened(), stream.starts_after_s) for stream in order.streams], time.monotonic()
        for future in [pool.submit(copy_context().run, follow, frames, start + after) for frames, after in opened]:
            future.result()
    return played


def serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # so that nothing printed gets among them
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            reply: Played | BadInput = play(pickle.load(sys.stdin.buffer))
        except BadInput as error:
            reply = error
        pickle.dump(reply, replies)
        replies.flush()
