"""Carries out a plan: runs what the folder lacks, and stores each video as it finishes."""

import logging
from collections.abc import Callable
from contextlib import AbstractContextManager, closing

from vodbench.engine.plan import Plan
from vodbench.engine.tasks import Executor
from vodbench.progress import Progress
from vodbench.store.manifest import Failure, Manifest
from vodbench.store.run_writer import RunWriter

_log = logging.getLogger(__name__)


def carry_out(
    plan: Plan, writer: RunWriter, open_executor: Callable[[], AbstractContextManager[Executor]]
) -> list[Failure]:
    """The executor is opened only if there is work for it."""
    manifest, keys = plan.manifest(), plan.keys
    missing = writer.missing(keys)
    if len(missing) < len(keys):
        _log.info("%d of %d results are already stored", len(keys) - len(missing), len(keys))
        if writer.earlier is not None:
            _inherit(manifest, writer.earlier)
    if not missing:
        writer.begin(manifest, plan.datasets, keys)
        return []

    with open_executor() as executor:
        plan.check_device(executor.gpu)
        executor.check_access(plan.samples(missing))
        writer.begin(manifest, plan.datasets, keys)
        progress = Progress(plan.frames_in(missing), "frames")
        with progress, closing(executor.run(plan.tasks(missing), progress.advance)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    manifest.failures.append(outcome)
                    writer.write_manifest(manifest)
                    _log.error("%s of %s failed: %s", outcome.video, outcome.dataset, outcome.cause)
                    continue
                if manifest.note_where_it_ran(outcome.hardware, outcome.backends):
                    writer.write_manifest(manifest)
                writer.commit(outcome.results)
    return manifest.failures


def _inherit(manifest: Manifest, earlier: Manifest) -> None:
    """Stored results keep the hardware and backends that made them."""
    manifest.hardware = earlier.hardware
    for name in manifest.detectors.keys() & earlier.detectors.keys():
        if manifest.experiment["detectors"][name] == earlier.experiment["detectors"][name]:
            manifest.detectors[name].backends = earlier.detectors[name].backends
