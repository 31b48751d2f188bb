import weakref
from collections import Counter
from dataclasses import dataclass, replace

import numba
import pytest
from numba.extending import overload

from factories import blank_frames, boxes
from vodbench import meter
from vodbench.engine.streams import run_in_step
from vodbench.methods.copy import Copy
from vodbench.methods.interpolation import Interpolation
from vodbench.methods.per_frame import PerFrame


@pytest.fixture
def clock(monkeypatch):
    """Time passes only when a test spends it."""

    class Clock:
        ms = 0.0

        def spend(self, ms):
            self.ms += ms

    clock = Clock()
    monkeypatch.setattr(meter, "perf_counter", lambda: clock.ms / 1000)
    return clock


class Costly:
    def __init__(self, clock, ms):
        self.clock, self.ms, self.calls = clock, ms, Counter()

    def detect(self, frame):
        def work():
            self.calls[frame.index] += len(frame.pixels) > 0
            with meter.untimed():
                self.clock.spend(1000)  # as compiling would
            with meter.stage("detector"):
                self.clock.spend(self.ms)
            meter.charge(meter.Cost(macs=5))
            return boxes((0, 0, 9, 9))

        return frame.shared(self, work)


def slow_frames(clock, count, decoded):
    def slowed(frame):
        def decode():
            clock.spend(3)
            decoded.append(frame.index)
            return frame.decode()

        return replace(frame, decode=decode)

    return map(slowed, blank_frames(count, 8, 8))


def by_method(methods, frames, length):
    answers = list(run_in_step(methods, frames, length))
    return [[answer for answer in answers if answer.method == index] for index in range(len(methods))]


def test_shared_work_is_done_once_and_charged_to_each_in_full(clock):
    detector, decoded = Costly(clock, 10), []
    methods = [Copy(detector, 2), Interpolation(detector, 4), Copy(detector, 4)]

    copy, interpolation, _ = by_method(methods, slow_frames(clock, 6, decoded), 6)

    assert detector.calls == {0: 1, 2: 1, 4: 1, 5: 1}
    assert sorted(decoded) == [0, 2, 4, 5]  # frames that nothing looks at are not decoded
    assert [answer.cost.ms for answer in copy] == pytest.approx([10, 0, 10, 0, 10, 0])
    # The next key frame is paid for by the first result that needs it.
    assert [answer.cost.macs for answer in interpolation] == [5, 5, 0, 0, 0, 5]
    assert interpolation[1].cost.stage_ms == pytest.approx({"decode": 3, "detector": 10, "other": 0})
    assert [answer.newest_frame_read for answer in interpolation] == [0, 4, 4, 4, 4, 5]
    assert [answer.newest_frame_read for answer in copy] == [0, 1, 2, 3, 4, 5]


def test_a_config_pays_once_for_what_it_uses_twice(clock):
    heavy, light = Costly(clock, 10), Costly(clock, 1)

    class Greedy:
        def run(self, frames):
            for frame in frames:
                clock.spend(0.5)
                heavy.detect(frame), light.detect(frame)
                yield heavy.detect(frame)

    _, (answer,) = by_method([PerFrame(light), Greedy()], slow_frames(clock, 1, []), 1)

    assert answer.cost.stage_ms == pytest.approx({"decode": 3, "detector": 11, "other": 0.5})


def test_frames_live_no_longer_than_the_look_ahead(clock):
    alive, detector = weakref.WeakSet(), Costly(clock, 1)
    frames = (alive.add(frame) or frame for frame in blank_frames(300, 8, 8))
    methods = [PerFrame(detector), Copy(detector, 50), Interpolation(detector, 8), Interpolation(detector, 5)]

    most = max(len(alive) for _ in run_in_step(methods, frames, 300))

    assert 8 <= most <= 2 * 8 + 5


@pytest.mark.parametrize(
    ("results", "message"), [(0, "gave 0 results for 3 frames"), (2, "gave 2 results after reading 1")]
)
def test_a_method_that_miscounts_is_stopped(results, message):
    @dataclass
    class Faulty:
        def run(self, frames):
            for _ in frames:
                yield from [boxes()] * results

    with pytest.raises(RuntimeError, match=message):
        list(run_in_step([Faulty()], blank_frames(3), 3))


def test_compiling_a_loop_is_charged_to_no_one(clock):
    def slow_to_compile(x):
        return x

    @overload(slow_to_compile)
    def typed(x):
        clock.spend(500)
        return lambda x: x

    with meter.Stopwatch() as cost:
        clock.spend(2)
        assert numba.njit(lambda x: slow_to_compile(x))(3) == 3
    assert clock.ms >= 502 and sum(cost.stage_ms.values()) == pytest.approx(2)
