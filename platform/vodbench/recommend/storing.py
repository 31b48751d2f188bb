"""Writes a search as a run's folder, with a data set for each of its stages, and the winner as an experiment."""

import yaml

from vodbench.digests import digest
from vodbench.files import write_atomically
from vodbench.footage import Dataset
from vodbench.paths import AnyPath
from vodbench.recommend.search import CONFIRMATION, SCREENING, SEARCH, Search
from vodbench.store import run_paths
from vodbench.store.manifest import DatasetRecord
from vodbench.store.run_paths import ResultKey
from vodbench.store.run_writer import RunWriter
from vodbench.store.tables import EncodedResult


def store_search(search: Search, writer: RunWriter) -> list[Dataset]:
    trials, manifest = search.trials, search.trials.plan.manifest()
    stages = [own for stage in (CONFIRMATION, SEARCH, SCREENING) if (own := trials.of_stages(stage))]
    datasets = list(map(trials.dataset, stages))
    reference = (
        search.detectors.reference and f"{search.detectors.reference} at a score of {trials.threshold:g} or more"
    )
    manifest.datasets = [DatasetRecord.of(dataset).model_copy(update={"reference": reference}) for dataset in datasets]
    manifest.configs = [
        record.model_copy(update={"dataset": own[0].stage})
        for own in stages
        for record in manifest.configs
        if record.config in own[0].results
    ]
    results: dict[ResultKey, EncodedResult] = {}
    for outcome in (trial.outcome for trial in trials.done):
        manifest.note_where_it_ran(outcome.hardware, outcome.backends)
        # Named by their content, since the same clip may have been run before, against other labels.
        results |= {
            key._replace(fingerprint=digest(found.frames.hex())): found for key, found in outcome.results.items()
        }
    writer.begin(manifest, datasets, results)
    writer.commit(results)
    return datasets


def write_winner(search: Search, folder: AnyPath) -> None:
    experiment = search.trials.plan.experiment
    config = next(config for config in experiment.configs if config.name == search.winner)
    name = config.settings["detector"]
    content = {
        "datasets": [experiment.datasets[0].model_dump(mode="json", exclude_none=True)],
        "detectors": {name: search.detectors.entries[name]},
        "methods": [
            {"method": config.method} | {k: v for k, v in config.settings.items() if k in ("detector", "interval")}
        ],
        "threads": experiment.threads,
    }
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, allow_unicode=True)
    write_atomically(folder / run_paths.WINNER, text.encode())
