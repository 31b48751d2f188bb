"""Reads a run's folder."""

import json

import pyarrow as pa

from vodbench.box_table import BoxTable
from vodbench.errors import BadInput, listed, unknown
from vodbench.files import safe_name
from vodbench.footage import Dataset
from vodbench.paths import AnyPath, listing, overlapped
from vodbench.settings import blamed_on
from vodbench.store import run_paths
from vodbench.store.box_rows import read_box_rows
from vodbench.store.labels import read_labels
from vodbench.store.manifest import FORMAT_VERSION, ConfigRecord, DatasetRecord, Manifest
from vodbench.store.tables import parquet_file


class StoredRun:
    def __init__(self, path: AnyPath) -> None:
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

    def committed(self, record: ConfigRecord, video: str | None = None) -> list[str]:
        """The names of the config's files in `frames`, one for each finished video, or only that one's."""
        start = "" if video is None else f"{safe_name(video)}."
        return [
            name
            for name in listing(self._folder(run_paths.FRAMES, record)).files
            if name.startswith(start) and name.endswith(".parquet")
        ]

    def _folder(self, table: str, record: ConfigRecord) -> AnyPath:
        return self.path / table / run_paths.config_folder(record.dataset, record.config)

    def frames(self, record: ConfigRecord, columns: list[str], video: str | None = None) -> dict[str, pa.Table]:
        """The rows of `frames` for each finished video."""

        def read(file: AnyPath) -> pa.Table:
            try:
                return parquet_file(file).read(["video", *columns], use_threads=False)
            except (OSError, pa.ArrowException) as error:
                raise BadInput(f"{file}: is damaged; delete it and run the experiment again") from error

        files = [self._folder(run_paths.FRAMES, record) / name for name in self.committed(record, video)]
        return {table["video"][0].as_py(): table for table in overlapped(read, files, self.path)}

    def config(self, name: str | None, dataset: str | None = None) -> ConfigRecord:
        """Without a name, its only config, or else its only `per_frame` one."""
        names = [record.name for record in self.manifest.datasets]
        if dataset is None and len(names) > 1:
            raise BadInput(f"has several data sets; choose one (--dataset) from: {listed(names)}")
        if dataset is not None and dataset not in names:
            raise BadInput(unknown("data set", dataset, names))
        records = {r.config: r for r in self.manifest.configs if r.dataset == (dataset or names[0])}
        if name is not None:
            if name not in records:
                raise BadInput(unknown("config", name, records))
            return records[name]
        candidates = [r for r in records.values() if r.method == "per_frame" and "rescore" not in r.settings]
        if len(candidates := candidates or list(records.values())) > 1:
            raise BadInput(
                f"has several configs; choose one (--config, or 'config') from: {listed(map(repr, records))}"
            )
        return candidates[0]

    def detections(self, record: ConfigRecord, video: str | None = None) -> dict[str, BoxTable]:
        """The boxes of each finished video that has any, labelled with the data set's classes."""
        folder = self._folder(run_paths.DETECTIONS, record)
        found = read_box_rows([folder / name for name in self.committed(record, video)])
        return found.labelled_as(self.dataset_record(record.dataset).classes)


def read_manifest(run: AnyPath) -> Manifest:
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
