"""Keeps a process's models loaded from one video to the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from vodbench.detectors.kinds import ModelSettings
from vodbench.digests import digest
from vodbench.engine.tasks import PinnedModel
from vodbench.errors import BadInput
from vodbench.hardware import Device

if TYPE_CHECKING:
    from vodbench.detectors.model import Model

_loaded: dict[tuple[str, Device], "Model"] = {}


def loaded_model(settings: ModelSettings, device: Device, afresh: bool = False) -> "Model":
    key = digest(settings.describe() | {"classes": None}), device
    if afresh or key not in _loaded:
        _loaded[key] = settings.load(device)
    return _loaded[key]


def pinned_model(pinned: PinnedModel, device: Device) -> "Model":
    for afresh in (False, True):  # a worker may outlive a run, and hold what the file was then
        model = loaded_model(pinned.settings, device, afresh)
        if model.provenance.record.sha256 == pinned.sha256:
            return model
    raise BadInput("this worker's weights are not those that the run started with")


@contextmanager
def models_unloaded_after() -> Iterator[None]:
    """The files may change before this process's next run."""
    try:
        yield
    finally:
        _loaded.clear()
