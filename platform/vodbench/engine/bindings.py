"""Binds each of an experiment's detectors to a data set, which shows any fault before work starts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from vodbench.classes import ClassMap, own_names, plain
from vodbench.detectors.kinds import DetectorSettings, ModelSettings, ReplaySettings
from vodbench.detectors.replay import Replay
from vodbench.digests import digest
from vodbench.engine.models import loaded_model
from vodbench.engine.tasks import PinnedModel
from vodbench.errors import BadInput, unknown
from vodbench.experiment import Config
from vodbench.footage import Dataset, Video
from vodbench.hardware import Device
from vodbench.methods.base import ReadsPixels
from vodbench.paths import AnyPath
from vodbench.provenance import Provenance, WeightsRecord
from vodbench.recording import Recording
from vodbench.store.recordings import open_recording


@dataclass(frozen=True)
class Binding:
    classes: list[str]  # those of the data set that the detector has
    weights: WeightsRecord
    seen_in_training: Sequence[str]  # videos
    for_video: Callable[[Video], PinnedModel | Replay]
    digest_for: Callable[[Video], str]  # changes with whatever its boxes or costs on that video depend on


def bind(settings: DetectorSettings, dataset: Dataset, device: Device) -> Binding:
    if isinstance(settings, ReplaySettings):
        return _bind_replay(settings, dataset)
    return _bind_model(settings, dataset, device)


def check_map_targets(settings: DetectorSettings, datasets: list[Dataset]) -> None:
    """One map may serve several data sets, but a class that none of them has is a slip."""
    known = {plain(name): name for dataset in datasets for name in dataset.classes}
    for target in (settings.classes or {}).values():
        if plain(target) not in known:
            raise BadInput(f"classes: {unknown('class of the data set', target, known.values())}")


def method_weights(configs: Sequence[Config]) -> dict[AnyPath, Provenance]:
    """Checks that each file of weights is its method's, and says what it was trained on."""
    found = {}
    for (file, _), config in {(file, c.method): c for c in configs for file in c.weights_files.values()}.items():
        from vodbench.weights import provenance_of  # imports torch

        if isinstance(method := config.unbound(), ReadsPixels):
            method.check_weights()
        found[file] = provenance_of(file)
    return found


def with_classes(dataset: Dataset, detectors: Iterable[DetectorSettings], device: Device) -> Dataset:
    """Footage without labels takes its detectors' classes."""
    if dataset.classes:
        return dataset
    names: list[str] = []
    for settings in detectors:
        if isinstance(settings, ReplaySettings):
            names += _recording(settings, dataset).classes
        else:
            names += own_names(loaded_model(settings, device).classes, settings.classes)
    return replace(dataset, classes=own_names(names, None))


def _recording(settings: ReplaySettings, dataset: Dataset) -> Recording:
    return open_recording(settings.path, dataset, settings.config, settings.classes, settings.allow_missing)


def _bind_model(settings: ModelSettings, dataset: Dataset, device: Device) -> Binding:
    model = loaded_model(settings, device)
    classes = ClassMap.for_model(model.classes, dataset.classes, settings.classes).covered(dataset.classes)
    pinned = PinnedModel(settings, model.provenance.record.sha256)

    def digest_for(video: Video) -> str:
        return digest(settings.identity(), pinned.sha256, video.images_stamp)

    return Binding(classes, model.provenance.record, model.provenance.seen_in(dataset), lambda _: pinned, digest_for)


def _bind_replay(settings: ReplaySettings, dataset: Dataset) -> Binding:
    recording = _recording(settings, dataset)
    if recording.method != "per_frame":
        raise BadInput(
            f"{settings.path}: only a per_frame config can be replayed, since the boxes and costs "
            f"of {recording.method} are not a detector's"
        )

    def for_video(video: Video) -> Replay:
        costs = recording.costs[video.name].slice(0, video.length) if recording.costs else None
        return Replay(recording.boxes[video.name].between(0, video.length), costs)

    def digest_for(video: Video) -> str:
        replay = for_video(video)
        return digest(*replay.boxes.arrays(), None if replay.costs is None else replay.costs["ms"].to_numpy())

    return Binding(recording.classes, recording.weights, recording.seen_in_training, for_video, digest_for)
