"""Where things are in a run's folder."""

from pathlib import PurePath
from typing import NamedTuple

from vodbench.files import safe_name

MANIFEST = "run.json"
DETECTIONS = "detections"
FRAMES = "frames"
LABELS = "labels"
SCORES = "scores"
SUPERSEDED = "superseded"
LEADERBOARD = "leaderboard.parquet"
REPORT = "report.html"


class ResultKey(NamedTuple):
    """One config's result on one video. The fingerprint covers all that the result depends on."""

    dataset: str
    config: str
    video: str
    fingerprint: str

    @property
    def path(self) -> PurePath:
        """Within `detections` and `frames`. No folder is named `key=value`, so readers take names from the rows."""
        return config_folder(self.dataset, self.config) / f"{safe_name(self.video)}.{self.fingerprint}.parquet"


def config_folder(dataset: str, config: str) -> PurePath:
    return PurePath(safe_name(dataset), safe_name(config))


def labels_file(dataset: str, labels_digest: str) -> PurePath:
    return PurePath(LABELS, f"{safe_name(dataset)}.{labels_digest}.parquet")
