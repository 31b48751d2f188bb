"""run.json: what a run was asked to do, and with what."""

from typing import Any, Self

from pydantic import BaseModel

from vodbench.footage import Dataset, Origin, Protocol
from vodbench.provenance import WeightsRecord

FORMAT_VERSION = 1


class DatasetRecord(BaseModel):
    name: str
    format: str
    split: str
    classes: tuple[str, ...]
    protocol: Protocol
    origin: Origin
    labels_digest: str
    all_classes: tuple[str, ...] | None = None
    class_ids: tuple[int, ...] | None = None
    reference: str | None = None  # the detector and threshold that made the labels, if a model did

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls.model_validate(dataset, from_attributes=True)


class ConfigRecord(BaseModel):
    """One config on one data set."""

    dataset: str
    config: str
    method: str
    settings: dict[str, Any]  # detectors by name
    detectors: list[str]
    method_weights: str | None
    more_weights: list[str] = []  # such as a tube classifier
    classes: list[str]  # those of the data set that all of its detectors have
    seen_in_training: list[str]  # videos


class DetectorRecord(BaseModel):
    weights: WeightsRecord
    precision: str | None = None
    backends: list[str] = []  # those that it has run on


class Failure(BaseModel, frozen=True):
    dataset: str
    video: str
    cause: str


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    experiment: dict[str, Any]
    versions: dict[str, str]
    hardware: list[str] = []  # of the workers
    detectors: dict[str, DetectorRecord]
    method_weights: dict[str, WeightsRecord]  # by file
    datasets: list[DatasetRecord]
    configs: list[ConfigRecord]
    failures: list[Failure] = []  # of the last time that it ran

    def note_where_it_ran(self, hardware: str, backends: dict[str, str]) -> bool:
        """Returns whether that was news."""
        facts = [(self.hardware, hardware), *((self.detectors[name].backends, backends[name]) for name in backends)]
        news = [(known, fact) for known, fact in facts if fact not in known]
        for known, fact in news:
            known.append(fact)
        return bool(news)

    def weights_of(self, record: ConfigRecord) -> list[WeightsRecord]:
        return [self.detectors[name].weights for name in record.detectors] + self.method_weights_of(record)

    def method_weights_of(self, record: ConfigRecord) -> list[WeightsRecord]:
        return [self.method_weights[file] for file in (record.method_weights, *record.more_weights) if file]
