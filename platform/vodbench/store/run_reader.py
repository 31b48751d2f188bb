"""Reads a run's folder."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from vodbench.box_table import BoxTable
from vodbench.errors import BadInput
from vodbench.footage import Dataset
from vodbench.settings import blamed_on
from vodbench.store import run_paths
from vodbench.store.box_rows import read_box_rows
from vodbench.store.labels import read_labels
from vodbench.store.manifest import FORMAT_VERSION, ConfigRecord, DatasetRecord, Manifest


class StoredRun:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        self._datasets: dict[str, Dataset] = {}

    def dataset_record(self, name: str) -> DatasetRecord:
        return next(record for record in self.manifest.datasets if record.name == name)

    def dataset(self, name: str) -> Dataset:
        """Its labels, without images."""
        if name not in self._datasets:
            record = self.dataset_record(name)
            file = self.path / run_paths.labels_file(name, record.labels_digest)
            try:
                self._datasets[name] = read_labels(file, record)
            except (OSError, pa.ArrowException) as error:
                raise BadInput(f"{file}: missing or damaged; run the experiment again to restore it") from error
        return self._datasets[name]

    def committed(self, record: ConfigRecord) -> list[Path]:
        """The config's files in `frames`, one for each finished video."""
        folder = self.path / run_paths.FRAMES / run_paths.config_folder(record.dataset, record.config)
        return sorted(folder.glob("[!.]*.parquet"))

    def frames(self, record: ConfigRecord, columns: list[str]) -> dict[str, pa.Table]:
        """The rows of `frames` for each finished video."""
        tables = {}
        for file in self.committed(record):
            try:
                table = pq.ParquetFile(file).read(["video", *columns], use_threads=False)
            except (OSError, pa.ArrowException) as error:
                raise BadInput(f"{file}: is damaged; delete it and run the experiment again") from error
            tables[table["video"][0].as_py()] = table
        return tables

    def detections(self, record: ConfigRecord) -> dict[str, BoxTable]:
        """The boxes of each finished video that has any, labelled with the data set's classes."""
        marks = self.path / run_paths.FRAMES
        found = read_box_rows([self.path / run_paths.DETECTIONS / f.relative_to(marks) for f in self.committed(record)])
        classes = self.dataset_record(record.dataset).classes
        labels = np.array([classes.index(name) for name in found.names], np.int64)
        return {video: replace(boxes, labels=labels[boxes.labels]) for video, boxes in found.by_video.items()}


def read_manifest(run: Path) -> Manifest:
    file = run / run_paths.MANIFEST
    if not file.is_file():
        raise BadInput(f"{run}: not a run's folder: {'it has no run.json' if run.exists() else 'no such folder'}")
    with blamed_on(file):
        try:
            content = json.loads(file.read_bytes())
            is_newer = content["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput("damaged, or not written by vodbench") from error
        if is_newer:
            raise BadInput(f"has format version {content['format_version']}, which needs a newer vodbench")
        return Manifest.model_validate(content)
