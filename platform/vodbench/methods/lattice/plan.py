"""The lattice between two key frames, as a graph of nodes in time and scale."""

from dataclasses import dataclass
from itertools import pairwise


@dataclass(frozen=True)
class Node:
    """A frame that one unit fills from the two beside it. Times count from the left key frame."""

    time: int
    left: int
    right: int
    stage: int  # from 1
    scale: float  # of the refinement, as a share of the finest; propagation runs at half of it


def plan_nodes(gap: int, stages: int) -> list[Node]:
    """Each stage halves every gap of two or more, at twice the scale. Linear interpolation fills the rest."""
    nodes: list[Node] = []
    for stage in range(1, stages + 1):
        filled = sorted([0, gap, *(node.time for node in nodes)])
        scale = 2.0 ** (stage - stages)
        nodes += [Node((a + b) // 2, a, b, stage, scale) for a, b in pairwise(filled) if b - a >= 2]
    return nodes
