"""Counts a network's multiply-adds."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

import torch
from torch.utils.flop_counter import FlopCounterMode

T = TypeVar("T")


def _attention_flops(query: Sequence[int], key: Sequence[int], value: Sequence[int], *_: object, **__: object) -> int:
    """Shapes are (batch, heads, tokens, channels). Each query meets each key, then each value."""
    return 2 * prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


def count_macs(forward: Callable[[], T]) -> tuple[T, int]:
    """Runs `forward`, and counts the work of its convolutions, matrix products and attention."""
    # torch counts nothing for the CPU's attention kernel, nor inside nn.MultiheadAttention's fast path.
    uncounted = {torch.ops.aten._scaled_dot_product_flash_attention_for_cpu: _attention_flops}
    fast_path = torch.backends.mha.get_fastpath_enabled()
    torch.backends.mha.set_fastpath_enabled(False)
    try:
        with FlopCounterMode(display=False, custom_mapping=uncounted) as counter:
            result = forward()
    finally:
        torch.backends.mha.set_fastpath_enabled(fast_path)
    return result, counter.get_total_flops() // 2
