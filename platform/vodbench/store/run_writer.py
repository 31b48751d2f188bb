"""Writes a run's folder, so that `detections` and `frames` hold whole videos of the current experiment only."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path, PurePath

from vodbench.errors import BadInput
from vodbench.files import exclusive, write_atomically, write_hidden
from vodbench.footage import Dataset
from vodbench.store import run_paths
from vodbench.store.labels import encode_labels
from vodbench.store.manifest import Manifest
from vodbench.store.run_paths import DETECTIONS, FRAMES, SUPERSEDED, ResultKey
from vodbench.store.run_reader import read_manifest
from vodbench.store.tables import EncodedResult


class RunWriter:
    """A result is committed once its file in `frames` exists, so that one is written last and removed first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.earlier = read_manifest(path) if (path / run_paths.MANIFEST).exists() else None
        if self.earlier is None and path.exists():
            self._refuse_foreign_files()

    def locked(self) -> AbstractContextManager[None]:
        return exclusive(self.path / ".lock")

    def missing(self, keys: Collection[ResultKey]) -> set[ResultKey]:
        stored = _committed(self.path) | _committed(self.path / SUPERSEDED)
        return {key for key in keys if key.path not in stored}

    def begin(self, manifest: Manifest, datasets: Sequence[Dataset], keys: Collection[ResultKey]) -> None:
        """Sets aside the results that the experiment no longer has, and takes back those that it has again."""
        wanted, aside = {key.path for key in keys}, self.path / SUPERSEDED
        for summary in (run_paths.LEADERBOARD, run_paths.REPORT):
            (self.path / summary).unlink(missing_ok=True)
        for result in _committed(self.path) - wanted:
            _move(result, self.path, aside)
        self.write_manifest(manifest)
        for dataset, record in zip(datasets, manifest.datasets, strict=True):
            write_atomically(
                self.path / run_paths.labels_file(record.name, record.labels_digest), encode_labels(dataset)
            )
        for result in _committed(aside) & wanted:
            _move(result, aside, self.path)
        committed = _committed(self.path)
        for table in (FRAMES, DETECTIONS):
            for half_written in _files(self.path / table) - committed:
                (self.path / table / half_written).unlink()

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / run_paths.MANIFEST, manifest.model_dump_json(indent=1).encode())

    def commit(self, results: Mapping[ResultKey, EncodedResult]) -> None:
        """All is on disk before anything is renamed, so a full disk leaves no part of a video visible."""
        renames = [
            (write_hidden(self.path / table / key.path, content), self.path / table / key.path)
            for key, result in results.items()
            for table, content in ((DETECTIONS, result.detections), (FRAMES, result.frames))
        ]
        for hidden, final in renames:
            os.replace(hidden, final)

    def _refuse_foreign_files(self) -> None:
        if not self.path.is_dir():
            raise BadInput(f"{self.path}: is a file, and a run needs a folder")
        for name in (DETECTIONS, FRAMES, run_paths.LEADERBOARD, run_paths.REPORT):
            if (self.path / name).exists():
                raise BadInput(f"{self.path}: holds '{name}' but is not a run's folder; choose another")


def _files(table: Path) -> set[PurePath]:
    return {file.relative_to(table) for file in table.glob("*/*/*.parquet*")}


def _committed(root: Path) -> set[PurePath]:
    return {file for file in _files(root / FRAMES) & _files(root / DETECTIONS) if file.suffix == ".parquet"}


def _move(result: PurePath, source: Path, target: Path) -> None:
    for table in (FRAMES, DETECTIONS):
        (target / table / result).parent.mkdir(parents=True, exist_ok=True)
        os.replace(source / table / result, target / table / result)
