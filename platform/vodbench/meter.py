"""Measures what work costs. Wrappers name stages here and the engine reads the result; methods do neither.

Outside a `Stopwatch` nothing is recorded, so methods and detectors run the same without the engine.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import get_ident
from time import perf_counter

from numba.core import event

DECODE = "decode"  # the one stage that is not part of `ms`
OTHER = "other"


@dataclass(slots=True, eq=False)
class Cost:
    stage_ms: dict[str, float] = field(default_factory=dict)
    macs: int | None = 0  # None when unknown
    macs_complete: bool = True  # False when much of the work, such as optical flow, is outside networks
    ms_complete: bool = True  # False when some of the work was done elsewhere, at an unknown speed
    uses: list["Cost"] = field(default_factory=list)  # shared work that this work relied on
    payers: set[object] = field(default_factory=set)

    @property
    def ms(self) -> float:
        return sum(ms for stage, ms in self.stage_ms.items() if stage != DECODE)

    def add(self, other: "Cost") -> None:
        for stage, ms in other.stage_ms.items():
            self.stage_ms[stage] = self.stage_ms.get(stage, 0.0) + ms
        self.macs = None if self.macs is None or other.macs is None else self.macs + other.macs
        self.macs_complete &= other.macs_complete
        self.ms_complete &= other.ms_complete

    def shares(self, count: int) -> Iterator["Cost"]:
        """Even parts, whose MACs add up exactly."""
        stage_ms = {stage: ms / count for stage, ms in self.stage_ms.items()}
        for k in range(count):
            macs = None if self.macs is None else (self.macs + k) // count
            yield Cost(stage_ms, macs, self.macs_complete, self.ms_complete)

    def settle(self, payer: object) -> None:
        """Adds, in full, each piece of shared work that `payer` has not yet been charged for."""
        while self.uses:
            shared = self.uses.pop()
            if payer not in shared.payers:
                shared.payers.add(payer)
                self.add(shared)
                self.uses.extend(shared.uses)


class Stopwatch:
    """Gives each span of time to one stage of one Cost. Entering it starts it, and stops the one around it."""

    __slots__ = ("_outer", "_since", "_token", "cost", "stage", "synchronise")

    def __init__(self, synchronise: Callable[[], None] | None = None) -> None:
        self.cost = Cost()
        self.stage = OTHER
        self.synchronise = synchronise  # waits for the device

    def __enter__(self) -> Cost:
        self._outer = _running.get()
        if self._outer is not None:
            self._outer.lap()
            self.synchronise = self._outer.synchronise
        self._token = _running.set(self)
        self._since = perf_counter()
        return self.cost

    def __exit__(self, *_: object) -> None:
        self.lap()
        _running.reset(self._token)
        if self._outer is not None:
            self._outer._since = perf_counter()

    def lap(self) -> None:
        if self.synchronise is not None:
            self.synchronise()
        now = perf_counter()
        stage_ms = self.cost.stage_ms
        stage_ms[self.stage] = stage_ms.get(self.stage, 0.0) + 1000 * (now - self._since)
        self._since = now


_running: ContextVar[Stopwatch | None] = ContextVar("stopwatch", default=None)


def untimed() -> Stopwatch:
    """A context whose work, such as compiling or warming up, is charged to no one."""
    return Stopwatch()


class _UntimedCompiling(event.Listener):
    """numba compiles a loop, or loads it from its cache, at the first call. That must not be charged to a frame."""

    def __init__(self) -> None:
        self._open: dict[int, list[Stopwatch]] = defaultdict(list)  # by thread

    def on_start(self, _event: event.Event) -> None:
        self._open[get_ident()].append(watch := untimed())
        watch.__enter__()

    def on_end(self, _event: event.Event) -> None:
        self._open[get_ident()].pop().__exit__()


event.register("numba:compiler_lock", _UntimedCompiling())


@contextmanager
def stage(name: str) -> Iterator[None]:
    watch = _running.get()
    if watch is None:
        yield
        return
    watch.lap()
    outer, watch.stage = watch.stage, name
    try:
        yield
    finally:
        watch.lap()
        watch.stage = outer


@contextmanager
def uncounted_stage(name: str) -> Iterator[None]:
    """A stage that does a network's job with no network, so that its time shows and its MACs do not."""
    with stage(name):
        yield
    charge(Cost(macs_complete=False))


def charge(cost: Cost) -> None:
    """Adds a cost that the clock cannot see: MACs, or work that an earlier run measured."""
    if (watch := _running.get()) is not None:
        watch.cost.add(cost)


def use(shared: Cost) -> None:
    """Notes that the running work relies on a shared result."""
    if (watch := _running.get()) is not None:
        watch.cost.uses.append(shared)
