"""Runs configs on short clips, and scores them against labels or a reference."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.box_table import BoxTable
from vodbench.detections import NO_TRACK
from vodbench.detectors.replay import Replay
from vodbench.engine.plan import Plan
from vodbench.engine.tasks import VideoResult
from vodbench.engine.worker import run_task
from vodbench.errors import BadInput
from vodbench.footage import Dataset, Video
from vodbench.metrics.judging import Judged
from vodbench.report.measurements import Measurements, costs_of
from vodbench.store.box_rows import named_boxes
from vodbench.store.manifest import Failure
from vodbench.store.tables import EncodedResult

_LEAST_SHARE = 0.02  # of the reference's boxes, for a class to count


@dataclass(frozen=True, eq=False)
class Clip:
    """The frames after `start`, which is a key frame that is run but not kept.

    So a clip holds whole intervals, and its key frames cost what they do in an endless stream.
    """

    camera: Video
    start: int
    length: int

    @cached_property
    def video(self) -> Video:
        first, last = self.start + 1, self.start + self.length
        return replace(self.camera.excerpt(first, last + 1), name=f"{self.camera.name} {first}-{last}", tail=0)


@dataclass(frozen=True, eq=False)
class Trial:
    clip: Clip
    stage: str
    outcome: VideoResult

    @cached_property
    def results(self) -> dict[str, EncodedResult]:
        return {key.config: result for key, result in self.outcome.results.items()}


@dataclass(eq=False)
class Trials:
    plan: Plan
    gpu: bool
    reference: str | None  # a config
    threshold: float
    all_classes_count: bool
    done: list[Trial] = field(default_factory=list)
    _boxes: dict[tuple[Trial, str], BoxTable] = field(default_factory=dict)

    @property
    def footage(self) -> Dataset:
        return self.plan.datasets[0]

    def run(self, clip: Clip, stage: str, configs: Collection[str]) -> None:
        wanted = {
            key for key in self.plan.keys if key.video == clip.camera.name and key.config in {*configs, self.reference}
        }
        (task,), span = self.plan.tasks(wanted), (clip.start, clip.start + clip.length + 1)
        task = replace(
            task,
            video=task.video.excerpt(*span),
            configs={key._replace(dataset=stage, video=clip.video.name): c for key, c in task.configs.items()},
            detectors={n: d.excerpt(*span) if isinstance(d, Replay) else d for n, d in task.detectors.items()},
            lead_in=1,
        )
        if isinstance(outcome := run_task(task, self.gpu, lambda _: None), Failure):
            raise BadInput(f"{clip.camera.name}: {outcome.cause}")
        self.done.append(Trial(clip, stage, outcome))

    def of_stages(self, *stages: str) -> list[Trial]:
        return [trial for trial in self.done if trial.stage in stages]

    def boxes(self, trial: Trial, config: str) -> BoxTable:
        if (trial, config) not in self._boxes:
            found = named_boxes(pq.read_table(pa.BufferReader(trial.results[config].detections)))
            self._boxes[trial, config] = found.labelled_as(self.footage.classes).get(
                trial.clip.video.name, BoxTable.empty()
            )
        return self._boxes[trial, config]

    def rare_classes(self) -> list[int]:
        """AP is a mean over classes, so one that the reference saw twice, by mistake, would count as much as any."""
        if self.reference is None or self.all_classes_count:
            return []
        labels = np.concatenate([self._reference_boxes(trial).labels for trial in self.done])
        return [label for label, count in enumerate(np.bincount(labels)) if 0 < count < _LEAST_SHARE * len(labels)]

    def dataset(self, trials: Sequence[Trial]) -> Dataset:
        videos, rare = [trial.clip.video for trial in trials], self.rare_classes()
        if self.reference is not None:
            for k, boxes in enumerate(map(self._reference_boxes, trials)):
                is_rare = np.isin(boxes.labels, rare)
                videos[k] = replace(videos[k], labels=boxes[~is_rare], crowds=boxes[is_rare], origin="model-labelled")
        return replace(self.footage, name=trials[0].stage, videos=tuple(videos), left_out=frozenset())

    def judged(self, trials: Sequence[Trial], config: str, dataset: Dataset | None = None) -> Judged:
        """`dataset` saves making that of those trials again."""
        boxes = {trial.clip.video.name: self.boxes(trial, config) for trial in trials}
        return Judged.of(dataset or self.dataset(trials), boxes, self.footage.protocol)

    def measured(self, trials: Sequence[Trial], configs: Collection[str]) -> dict[str, Measurements]:
        """AP and costs."""
        dataset, found = self.dataset(trials), {}
        for config in configs:
            frames = pa.concat_tables(pq.read_table(pa.BufferReader(trial.results[config].frames)) for trial in trials)
            figures = costs_of(frames) | {"ap": self.judged(trials, config, dataset).ap}
            found[config] = Measurements(
                inputs="", videos=len(trials), missing_videos=0, labelled_classes=[]
            ).model_copy(update=figures)
        return found

    def _reference_boxes(self, trial: Trial) -> BoxTable:
        boxes = self.boxes(trial, str(self.reference))
        boxes = boxes[boxes.scores >= self.threshold]
        return BoxTable.of_labels(boxes.frames, boxes.xyxy, boxes.labels, np.full(len(boxes), NO_TRACK))


def spread_clips(camera: Video, length: int) -> list[Clip]:
    """All that fit without overlapping, in an order that keeps any first few far apart."""
    count = camera.length // (length + 1)
    order = np.argsort((np.arange(count) - count // 2) * (5**0.5 - 1) / 2 % 1, kind="stable")
    return [Clip(camera, k * camera.length // count, length) for k in order[:1000].tolist()]
