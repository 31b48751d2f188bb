"""Says what differs between runs, beside their configs."""

from collections.abc import Iterator, Sequence

from vodbench.report.cells import short_names
from vodbench.store.manifest import Manifest
from vodbench.store.run_reader import StoredRun


def differences(runs: Sequence[StoredRun]) -> list[str]:
    names = short_names(str(run.path) for run in runs)
    facts = {names[str(run.path)]: dict(_facts(run.manifest)) for run in runs}
    lines = []
    for topic in dict.fromkeys(topic for own in facts.values() for topic in own):
        values = {run: own[topic] for run, own in facts.items() if topic in own}
        if len(set(values.values())) > 1:
            lines.append(f"{topic}: " + "; ".join(f"{value} in {run}" for run, value in values.items()))
    return lines


def _facts(manifest: Manifest) -> Iterator[tuple[str, str]]:
    yield "Hardware", " and ".join(sorted(manifest.hardware)) or "none"
    yield "Data sets", ", ".join(sorted(dataset.name for dataset in manifest.datasets))
    for dataset in manifest.datasets:
        yield f"Frames and labels of {dataset.name}", f"{dataset.split} {dataset.labels_digest[:8]}"
        yield f"Protocol of {dataset.name}", dataset.protocol
    described = manifest.experiment["detectors"]
    for name, detector in manifest.detectors.items():
        settings = {key: described[name].get(key, "the default") for key in ("size", "classes")} | described[name]
        yield from ((f"{key} of {name}", str(value)) for key, value in settings.items() if key != "weights")
        yield f"Weights of {name}", (detector.weights.sha256 or "unknown")[:12]
    for record in manifest.configs:
        if own := manifest.method_weights_of(record):
            yield f"Weights of {record.config}", " and ".join((weights.sha256 or "")[:12] for weights in own)
    yield from ((f"Version of {package}", version) for package, version in manifest.versions.items())
