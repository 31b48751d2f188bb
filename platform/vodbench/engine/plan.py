"""Turns an experiment into tasks, with a fingerprint for each result that they will give."""

import platform
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib.metadata import distributions

from vodbench import __version__
from vodbench.box_table import BoxTable
from vodbench.datasets.reading import read_datasets
from vodbench.detectors.kinds import ModelSettings
from vodbench.digests import code_digest, digest
from vodbench.engine.bindings import Binding, bind, check_map_targets, method_weights
from vodbench.engine.tasks import VideoTask
from vodbench.experiment import Config, Experiment
from vodbench.footage import Dataset, Video
from vodbench.methods.catalogue import find_method
from vodbench.settings import blamed_on
from vodbench.store.manifest import ConfigRecord, DatasetRecord, DetectorRecord, Manifest
from vodbench.store.run_paths import ResultKey

_RECORDED_PACKAGES = "effdet hotcoco numpy onnxruntime pillow pyarrow ray scipy timm torch torchvision transformers"


class Plan:
    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.datasets = read_datasets(experiment.datasets)
        has_models = any(isinstance(found, ModelSettings) for found in experiment.detectors.values())
        if has_models or any(config.reads_pixels for config in experiment.configs):
            for dataset in self.datasets:  # before any model is loaded, which is slow
                for video in dataset.videos:
                    video.require_images()
        with blamed_on(experiment.path):
            self._method_weights = method_weights(experiment.configs)
        self.runs_networks = has_models or bool(self._method_weights)
        self._bindings: dict[tuple[str, str], Binding] = {}
        for name, settings in experiment.detectors.items():
            with blamed_on(f"{experiment.path}: detector '{name}'"):
                check_map_targets(settings, self.datasets)
                for dataset in self.datasets:
                    self._bindings[dataset.name, name] = bind(settings, dataset, experiment.threads)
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
                yield VideoTask(
                    dataset.name,
                    dataset.classes,
                    replace(video, labels=BoxTable.empty(), unscored=BoxTable.empty()),
                    configs,
                    {name: self._bindings[dataset.name, name].for_video(video) for name in names},
                    {
                        file: self._method_weights[file].record.sha256
                        for c in configs.values()
                        if (file := c.weights_file)
                    },
                    self.experiment.threads,
                )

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
            own = config.weights_file
            names = list(config.detectors.values())
            yield ConfigRecord(
                dataset=dataset.name,
                config=config.name,
                method=config.method,
                settings=config.settings,
                detectors=names,
                method_weights=str(own) if own else None,
                classes=[c for c in dataset.classes if all(c in bindings[name].classes for name in names)],
                seen_in_training=sorted(
                    set(seen_by_file[own] if own else ()).union(*(bindings[name].seen_in_training for name in names))
                ),
            )

    def _keys(self, dataset: Dataset, video: Video) -> dict[ResultKey, Config]:
        detectors = {name: self._bindings[dataset.name, name].digest_for(video) for name in self.experiment.detectors}
        footage = [dataset.classes, video.length, video.width, video.height, video.fps]
        common = digest(footage, self.experiment.threads, code_digest("vodbench.engine.worker"))
        keys = {}
        for config in self.experiment.configs:
            settings = config.settings | {field: detectors[name] for field, name in config.detectors.items()}
            if config.reads_pixels:  # weights count by their hash, so they may move
                own = self._method_weights[config.weights_file].record.sha256 if config.weights_file else None
                settings |= {"weights": own, "images": video.images_stamp}
            code = code_digest(find_method(config.method).build.__module__)
            keys[ResultKey(dataset.name, config.name, video.name, digest(common, settings, code))] = config
        return keys
