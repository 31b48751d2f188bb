"""Batches as a pure function of the seed and of how many samples came before, so that any of them can resume."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import DataLoader, Dataset

from vodbench.errors import BadInput
from vodbench.training.part import Batch, Part


@dataclass(frozen=True)
class _Stream(Dataset[Batch | BadInput]):
    """One shuffled epoch after another."""

    part: Part
    seed: int

    def __getitem__(self, position: int) -> Batch | BadInput:
        epoch, place = divmod(position, self.part.sample_count)
        index = int(_order(self.seed, epoch, self.part.sample_count)[place])
        try:
            return self.part.sample(index, np.random.default_rng([self.seed, 1, position]))
        except BadInput as error:
            return error  # raised in a loader's process, it would come back with a traceback for its message


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> np.ndarray:
    return np.random.default_rng([seed, 0, epoch]).permutation(count)


def _collate(samples: list[Batch | BadInput]) -> Batch | BadInput:
    batches = [sample for sample in samples if isinstance(sample, dict)]
    if len(batches) < len(samples):
        return next(sample for sample in samples if isinstance(sample, BadInput))
    return {key: _stacked([batch[key] for batch in batches]) for key in batches[0]}


def _stacked(tensors: list[torch.Tensor]) -> torch.Tensor:
    if len({tensor.shape for tensor in tensors}) == 1:
        return torch.stack(tensors)
    return pad_sequence(tensors, batch_first=True, padding_value=-1)


def _one_thread(_: int) -> None:
    cv2.setNumThreads(0)


def batches(
    part: Part, seed: int, starts: range, size: int, device: torch.device, loaders: int
) -> Iterator[Batch | BadInput]:
    """A batch of `size` samples from each position in `starts`, made by `loaders` other processes."""
    loader = DataLoader(
        _Stream(part, seed),
        batch_sampler=(list(range(start, start + size)) for start in starts),
        collate_fn=_collate,
        num_workers=loaders,
        worker_init_fn=_one_thread,
        pin_memory=device.type == "cuda",
    )
    for batch in loader:
        if isinstance(batch, BadInput):
            yield batch
        else:
            yield {key: tensor.to(device, non_blocking=True) for key, tensor in batch.items()}
