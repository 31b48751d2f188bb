"""Turns an experiment into tasks, with a fingerprint for each result that they will give."""

import platform
from collections.abc import Collection, Iterator, Sequence
from importlib.metadata import distributions
from itertools import chain, product

from vodbench import __version__
from vodbench.datasets.reading import read_datasets
from vodbench.detectors.kinds import ModelSettings
from vodbench.digests import code_digest, digest
from vodbench.engine.bindings import Binding, bind, check_map_targets, method_weights, with_classes
from vodbench.engine.tasks import VideoTask
from vodbench.experiment import Config, Experiment
from vodbench.footage import Dataset, Video
from vodbench.hardware import Device
from vodbench.paths import overlapped
from vodbench.settings import blamed_on
from vodbench.store.manifest import ConfigRecord, DatasetRecord, DetectorRecord, Manifest
from vodbench.store.run_paths import ResultKey

_RECORDED_PACKAGES = "av effdet numpy onnxruntime pillow pyarrow ray scipy timm torch torchvision transformers"


class Plan:
    def __init__(
        self, experiment: Experiment, datasets: Sequence[Dataset] | None = None, device: Device | None = None
    ) -> None:
        """`datasets` stand in for the experiment's own. Models are loaded for `device`, to be inspected."""
        device = device or Device(threads=experiment.threads)
        self.experiment = experiment
        self.datasets = list(datasets or read_datasets(experiment.datasets))
        pairs = [] if datasets else zip(self.datasets, experiment.datasets, strict=True)
        self._rendered = {dataset.name: (entry.rendered, dataset.split) for dataset, entry in pairs if entry.rendered}
        has_models = any(isinstance(found, ModelSettings) for found in experiment.detectors.values())
        if has_models or any(config.reads_pixels for config in experiment.configs):
            for dataset in self.datasets:  # before any model is loaded, which is slow
                list(overlapped(Video.require_images, dataset.videos, dataset.videos[0].require_images().path))
        with blamed_on(experiment.path):
            self._method_weights = method_weights(experiment.configs)
            self.datasets = [with_classes(d, experiment.detectors.values(), device) for d in self.datasets]
            for rescoring, dataset in product({config.rescoring for config in experiment.configs}, self.datasets):
                if rescoring.weights_file:
                    rescoring.rescorer(dataset.classes)
        self.runs_networks = has_models or bool(self._method_weights)
        self._bindings: dict[tuple[str, str], Binding] = {}
        for name, settings in experiment.detectors.items():
            with blamed_on(f"{experiment.path}: detector '{name}'"):
                check_map_targets(settings, self.datasets)
                for dataset in self.datasets:
                    self._bindings[dataset.name, name] = bind(settings, dataset, device)
        self._config_digests = {config.name: self._config_digest(config) for config in experiment.configs}
        self._videos = [(d, video, self._keys(d, video)) for d in self.datasets for video in d.videos]

    @property
    def keys(self) -> list[ResultKey]:
        return [key for _, _, keys in self._videos for key in keys]

    def frames_in(self, wanted: Collection[ResultKey]) -> int:
        return sum(video.length for _, video, keys in self._videos if any(key in wanted for key in keys))

    def tasks(self, wanted: Collection[ResultKey]) -> Iterator[VideoTask]:
        """Longest videos first, so that no worker is left with a long one at the end."""
        for dataset, video, keys in sorted(self._videos, key=lambda entry: -entry[1].length):
            if configs := {key: config for key, config in keys.items() if key in wanted}:
                names = dict.fromkeys(name for config in configs.values() for name in config.detectors.values())
                files = (file for config in configs.values() for file in config.weights_files.values())
                yield VideoTask(
                    dataset.name,
                    dataset.classes,
                    video.without_labels(),
                    configs,
                    {name: self._bindings[dataset.name, name].for_video(video) for name in names},
                    {file: self._method_weights[file].record.sha256 for file in files},
                    self.experiment.threads,
                    self._rendered.get(dataset.name),
                )

    def samples(self, wanted: Collection[ResultKey]) -> list[VideoTask]:
        """One task of each data set that reads any files."""
        videos = {key.dataset: key.video for key in wanted}
        tasks = self.tasks({key for key in wanted if videos[key.dataset] == key.video})
        return [task for task in tasks if task.uses_pixels]

    def check_device(self, gpu: bool) -> None:
        for name, settings in self.experiment.detectors.items():
            if isinstance(settings, ModelSettings):
                with blamed_on(f"{self.experiment.path}: detector '{name}'"):
                    settings.backend_on(gpu)

    def manifest(self) -> Manifest:
        versions = {name: found.version for name in _RECORDED_PACKAGES.split() for found in distributions(name=name)}
        return Manifest(
            experiment=self.experiment.describe(),
            versions={"vodbench": __version__, "python": platform.python_version(), **versions},
            detectors={
                name: DetectorRecord(
                    weights=self._bindings[self.datasets[0].name, name].weights,
                    precision=settings.precision if isinstance(settings, ModelSettings) else None,
                )
                for name, settings in self.experiment.detectors.items()
            },
            method_weights={str(file): weights.record for file, weights in self._method_weights.items()},
            datasets=[DatasetRecord.of(dataset) for dataset in self.datasets],
            configs=[record for dataset in self.datasets for record in self._config_records(dataset)],
        )

    def _config_records(self, dataset: Dataset) -> Iterator[ConfigRecord]:
        bindings = {name: self._bindings[dataset.name, name] for name in self.experiment.detectors}
        seen_by_file = {file: weights.seen_in(dataset) for file, weights in self._method_weights.items()}
        for config in self.experiment.configs:
            own = list(config.weights_files.values())
            names = list(config.detectors.values())
            seen = [seen_by_file[file] for file in own] + [list(bindings[name].seen_in_training) for name in names]
            yield ConfigRecord(
                dataset=dataset.name,
                config=config.name,
                method=config.method,
                settings=config.settings,
                detectors=names,
                method_weights=str(own[0]) if own else None,
                more_weights=[str(file) for file in own[1:]],
                classes=[c for c in dataset.classes if all(c in bindings[name].classes for name in names)],
                seen_in_training=sorted(set(chain(*seen))),
            )

    def _config_digest(self, config: Config) -> str:
        """Of all but its detectors. Weights count by their hash, so they may move."""
        hashes = {key: self._method_weights[file].record.sha256 for key, file in config.weights_files.items()}
        unused = dict.fromkeys(config.detectors if config.plugin else [*config.detectors, "weights"])
        code = config.plugin.digest if config.plugin else code_digest(config.type.build.__module__)
        return digest(config.settings | unused | hashes, code)

    def _keys(self, dataset: Dataset, video: Video) -> dict[ResultKey, Config]:
        detectors = {name: self._bindings[dataset.name, name].digest_for(video) for name in self.experiment.detectors}
        footage = [dataset.classes, video.length, video.width, video.height, video.fps]
        common = digest(footage, video.times, self.experiment.threads, code_digest("vodbench.engine.worker"))
        keys = {}
        for config in self.experiment.configs:
            # A user's method may read pixels without saying so.
            may_read = config.reads_pixels or (config.plugin and video.has_all_images)
            parts = [common, self._config_digests[config.name], video.images_stamp if may_read else None]
            parts += [detectors[name] for name in config.detectors.values()]
            keys[ResultKey(dataset.name, config.name, video.name, digest(parts))] = config
        return keys
