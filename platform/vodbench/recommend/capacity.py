"""Finds how many live streams this machine sustains, by playing them."""

import logging
import os
import pickle
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import IO, cast

import numpy as np

from vodbench.detectors.kinds import DetectorSettings
from vodbench.errors import BadInput
from vodbench.experiment import Config
from vodbench.footage import Video
from vodbench.hardware import Device, core_count
from vodbench.recommend.player import Order, Played, Stream

_log = logging.getLogger(__name__)

_MOST_LOAD = 0.9  # of a worker's time, at the number of streams that is stated
_TRIAL_SECONDS, _TRIAL_INTERVALS = 6.0, 3
_MOST_WORKERS_ON_A_GPU, _MOST_STREAMS = 4, 2000
_SERVE = "from vodbench.recommend.player import serve; serve()"


@dataclass(frozen=True)
class Capacity:
    config: str
    fps: float
    streams: int  # that were played
    sustained: bool
    load: float  # the busiest worker's share of the time
    delay_ms_p95: float | None  # from a frame's arrival to its boxes
    bottleneck: str
    bottleneck_share: float
    workers: int
    threads: int  # of each

    def machines_for(self, cameras: int) -> int | None:
        return ceil(cameras / self.streams) if self.sustained else None


class Stage:
    """Worker processes that share this machine's cores."""

    def __init__(
        self,
        detectors: dict[str, DetectorSettings],
        classes: Sequence[str] | None,
        cameras: Sequence[Video],
        fps: float,
        gpu: bool,
    ) -> None:
        self._detectors, self._classes, self._fps, self._gpu = detectors, classes, fps, gpu
        self._cameras = [camera.without_labels() for camera in cameras]
        self._processes: list[subprocess.Popen[bytes]] = []

    def most_streams(self, config: Config, seconds: float = _TRIAL_SECONDS) -> Capacity:
        """If not even one stream is sustained, the result is that one's."""
        threads, load = self._threads_for(config)
        each = max(1, min(int(_MOST_LOAD / load), _MOST_STREAMS // self._workers(threads)))
        tried: dict[int, Capacity] = {}
        while each not in tried and len(tried) < 4:
            tried[each] = found = self._trial(config, threads, each * self._workers(threads), seconds)
            fitting = int(each * _MOST_LOAD / found.load) if found.sustained else min(each - 1, int(each * 0.8))
            each = max(1, min(fitting if abs(fitting - each) > 0.05 * each else each, _MOST_STREAMS // found.workers))
        good = [
            found for each, found in tried.items() if found.sustained and (found.load < _MOST_LOAD + 0.04 or each == 1)
        ]
        return max(good, key=lambda found: found.streams) if good else tried[min(tried)]

    def play(self, config: Config, streams: int, seconds: float) -> Capacity:
        return self._trial(config, self._threads_for(config)[0], streams, seconds)

    def _workers(self, threads: int) -> int:
        return min(core_count() // threads, _MOST_WORKERS_ON_A_GPU if self._gpu else core_count())

    def _threads_for(self, config: Config) -> tuple[int, float]:
        """The fewest at which a worker keeps up with one stream, and the share of its time that the stream takes."""
        threads = 1
        while True:
            workers = self._workers(threads)
            self._send(config, threads, workers, 0.0, paced=False)  # loads and warms up
            load = self._trial(config, threads, workers, 0.0, paced=False).load
            if load < _MOST_LOAD or threads == core_count() or self._gpu:
                return threads, load
            threads = min(core_count(), max(2 * threads, ceil(threads * load)))

    def _trial(self, config: Config, threads: int, streams: int, seconds: float, paced: bool = True) -> Capacity:
        if paced:
            _log.info("Playing %d streams of %s", streams, config.name)
        played, frames = self._send(config, threads, streams, seconds, paced)
        delays = [own for worker in played for own in worker.delays_s]
        load = max(
            w.stage_ms.total() / 1000 * self._fps * len(w.delays_s) / max(1, sum(len(d) - 1 for d in w.delays_s))
            for w in played
        )
        stages = sum((worker.stage_ms for worker in played), Counter[str]())
        stage, ms = stages.most_common(1)[0] if stages else ("start-up", 0)
        sustained = load < 1 and all(len(own) > frames for own in delays)
        p95 = 1000 * float(np.percentile(np.concatenate(delays), 95)) if sustained else None
        share = ms / max(stages.total(), 1e-9)
        return Capacity(config.name, self._fps, streams, sustained, load, p95, stage, share, len(played), threads)

    def _send(self, config: Config, threads: int, count: int, seconds: float, paced: bool) -> tuple[list[Played], int]:
        """Streams start evenly over one interval, so that their key frames do not come together."""
        interval = k if isinstance(k := config.settings.get("interval"), int) else 1
        frames = interval * max(ceil(seconds * self._fps / interval), _TRIAL_INTERVALS if paced else ceil(4 / interval))
        workers, period = min(self._workers(threads), count), interval / self._fps
        streams = []
        for k in range(count):
            camera = self._cameras[k % len(self._cameras)]
            streams.append(Stream(camera, camera.length * (k // len(self._cameras)) // count, period * k / count))
        used = {name: self._detectors[name] for name in config.detectors.values()}
        order = Order(
            config, used, self._classes, Device(self._gpu, threads), [], frames, self._fps, paced, 2 + 2 * period
        )
        while len(self._processes) < workers:
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONWARNINGS": "ignore"}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._processes.append(subprocess.Popen([sys.executable, "-c", _SERVE], env=environment, **pipes))  # type: ignore[call-overload]
        for k, process in enumerate(self._processes[:workers]):
            pickle.dump(replace(order, streams=streams[k::workers]), pipe := cast(IO[bytes], process.stdin))
            pipe.flush()
        return list(map(_reply, self._processes[:workers])), frames

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.communicate()


def _reply(process: subprocess.Popen[bytes]) -> Played:
    try:
        reply = pickle.load(cast(IO[bytes], process.stdout))
    except EOFError as error:
        raise RuntimeError(f"a worker of the capacity test ended with status {process.wait()}") from error
    if isinstance(reply, BadInput):
        raise reply
    return reply
