"""Writes a run's folder, so that `detections` and `frames` hold whole videos of the current experiment only."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager

from vodbench.errors import BadInput
from vodbench.files import move, write_atomically, write_together
from vodbench.footage import Dataset
from vodbench.locks import StillHeld, exclusive
from vodbench.paths import AnyPath, files_under, overlapped
from vodbench.store import run_paths
from vodbench.store.labels import encode_labels
from vodbench.store.manifest import Manifest
from vodbench.store.run_paths import DETECTIONS, FRAMES, SUPERSEDED, ResultKey
from vodbench.store.run_reader import read_manifest
from vodbench.store.tables import EncodedResult


class RunWriter:
    """A result is committed once its file in `frames` exists, so that one is written last and removed first."""

    def __init__(self, path: AnyPath) -> None:
        self.path = path
        self._still_held: StillHeld = lambda: None
        self.earlier = read_manifest(path) if (path / run_paths.MANIFEST).exists() else None
        if self.earlier is None and path.exists():
            self._refuse_foreign_files()

    @contextmanager
    def locked(self) -> Iterator[None]:
        with exclusive(self.path / ".lock") as self._still_held:
            yield

    def missing(self, keys: Collection[ResultKey]) -> set[ResultKey]:
        stored = _committed(self.path) | _committed(self.path / SUPERSEDED)
        return {key for key in keys if key.path not in stored}

    def begin(self, manifest: Manifest, datasets: Sequence[Dataset], keys: Collection[ResultKey]) -> None:
        """Sets aside the results that the experiment no longer has, and takes back those that it has again."""
        wanted, aside = {key.path for key in keys}, self.path / SUPERSEDED
        for summary in (run_paths.LEADERBOARD, run_paths.REPORT, run_paths.RECOMMENDATION):
            (self.path / summary).unlink(missing_ok=True)
        _move(_committed(self.path) - wanted, self.path, aside)
        labels = {
            self.path / run_paths.labels_file(record.name, record.labels_digest): encode_labels(dataset)
            for dataset, record in zip(datasets, manifest.datasets, strict=True)
        }
        write_together(labels, {self.path / run_paths.MANIFEST: _encoded(manifest)})
        _move(_committed(aside) & wanted, aside, self.path)
        committed = _committed(self.path)
        for table in (FRAMES, DETECTIONS):
            for half_written in _files(self.path / table) - committed:
                (self.path / table / half_written).unlink()

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / run_paths.MANIFEST, _encoded(manifest))

    def commit(self, results: Mapping[ResultKey, EncodedResult]) -> None:
        self._still_held()
        write_together(
            {self.path / DETECTIONS / key.path: result.detections for key, result in results.items()},
            {self.path / FRAMES / key.path: result.frames for key, result in results.items()},
        )

    def _refuse_foreign_files(self) -> None:
        if not self.path.is_dir():
            raise BadInput(f"{self.path}: is a file, and a run needs a folder")
        for name in (DETECTIONS, FRAMES, run_paths.LEADERBOARD, run_paths.REPORT):
            if (self.path / name).exists():
                raise BadInput(f"{self.path}: holds '{name}' but is not a run's folder; choose another")


def _encoded(manifest: Manifest) -> bytes:
    return manifest.model_dump_json(indent=1).encode()


def _files(table: AnyPath) -> set[str]:
    return {file for file in files_under(table) if file.count("/") == 2 and ".parquet" in file}


def _committed(root: AnyPath) -> set[str]:
    return {file for file in _files(root / FRAMES) & _files(root / DETECTIONS) if file.endswith(".parquet")}


def _move(results: set[str], source: AnyPath, target: AnyPath) -> None:
    def move_one(result: str) -> None:
        for table in (FRAMES, DETECTIONS):
            move(source / table / result, target / table / result)

    list(overlapped(move_one, results, source))
