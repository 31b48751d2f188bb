"""The unit of work: some configs on one video."""

from collections.abc import Callable, Generator, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from vodbench.datasets.rendered import RenderedScenes
from vodbench.detectors.kinds import ModelSettings
from vodbench.detectors.replay import Replay
from vodbench.experiment import Config
from vodbench.footage import Video
from vodbench.paths import AnyPath
from vodbench.store.manifest import Failure
from vodbench.store.run_paths import ResultKey
from vodbench.store.tables import EncodedResult

OnProgress = Callable[[int], None]  # takes the number of frames finished since the last call


@dataclass(frozen=True, eq=False)
class PinnedModel:
    """A model that a worker loads for itself, with the hash that its weights must have."""

    settings: ModelSettings
    sha256: str | None


@dataclass(frozen=True, eq=False)
class VideoTask:
    dataset: str
    classes: tuple[str, ...]
    video: Video  # without its labels
    configs: dict[ResultKey, Config]
    detectors: dict[str, PinnedModel | Replay]
    method_weights: dict[AnyPath, str | None]  # the hash that each file must have
    threads: int
    rendered: tuple[RenderedScenes, str] | None = None  # with the split, for a node that must render them itself
    lead_in: int = 0  # frames at the start that are run but not kept

    @property
    def uses_pixels(self) -> bool:
        return self.runs_networks or any(config.reads_pixels for config in self.configs.values())

    @property
    def runs_networks(self) -> bool:
        return bool(self.method_weights) or any(isinstance(found, PinnedModel) for found in self.detectors.values())

    def failed(self, cause: str) -> Failure:
        return Failure(dataset=self.dataset, video=self.video.name, cause=cause)


@dataclass(frozen=True)
class VideoResult:
    results: dict[ResultKey, EncodedResult]
    hardware: str
    backends: dict[str, str]  # by detector


Outcomes = Generator[VideoResult | Failure, None, None]  # closing it stops the work


class Executor(Protocol):
    """Runs tasks somewhere: in this process, or on Ray."""

    @property
    def gpu(self) -> bool: ...

    def check_access(self, samples: Sequence[VideoTask]) -> None:
        """Raises `BadInput` if a worker could not read what these tasks need."""
        ...

    def run(self, tasks: Iterable[VideoTask], on_progress: OnProgress) -> Outcomes: ...
