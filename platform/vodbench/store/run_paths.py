"""Where things are in a run's folder."""

from functools import lru_cache
from typing import NamedTuple

from vodbench.files import safe_name

MANIFEST = "run.json"
DETECTIONS = "detections"
FRAMES = "frames"
LABELS = "labels"
PICTURES = "pictures"
SCORES = "scores"
SUPERSEDED = "superseded"
LEADERBOARD = "leaderboard.parquet"
RECOMMENDATION = "recommendation.json"
WINNER = "winner.yaml"
REPORT = "report.html"


class ResultKey(NamedTuple):
    """One config's result on one video. The fingerprint covers all that the result depends on."""

    dataset: str
    config: str
    video: str
    fingerprint: str

    @property
    def path(self) -> str:
        """Within `detections` and `frames`. No folder is named `key=value`, so readers take names from the rows."""
        return f"{config_folder(self.dataset, self.config)}/{safe_name(self.video)}.{self.fingerprint}.parquet"


@lru_cache(maxsize=16_384)
def config_folder(dataset: str, config: str) -> str:
    return f"{safe_name(dataset)}/{safe_name(config)}"


def labels_file(dataset: str, labels_digest: str) -> str:
    return f"{LABELS}/{safe_name(dataset)}.{labels_digest}.parquet"
