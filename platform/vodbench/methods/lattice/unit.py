"""Runs networks T and S on frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch

from vodbench import meter
from vodbench.arrays import Floats
from vodbench.frame import Frame
from vodbench.methods.lattice.motion import frames_used, motion_image
from vodbench.methods.lattice.networks import Networks
from vodbench.methods.lattice.plan import Node
from vodbench.network.pixels import as_tensor
from vodbench.network.wrapper import Network
from vodbench.scaling import grey, scaled, size_within

Estimate = tuple[Floats, Floats]  # (N, 4) boxes, and (N,) confidences from 0 to 1


class Regressors(Protocol):
    def propagate(self, node: Node, way: Sequence[Frame], boxes: Floats, guesses: Floats) -> Estimate:
        """Takes boxes from the first frame of the way to the last, which may be the earlier."""
        ...

    def refine(self, node: Node, frame: Frame, boxes: Floats) -> Estimate: ...


@dataclass(frozen=True, eq=False)
class NetworkRegressors:
    networks: Networks
    size: int  # the longest side of the finest scale
    refines: bool

    def propagate(self, node: Node, way: Sequence[Frame], boxes: Floats, guesses: Floats) -> Estimate:
        motion, size = self.networks.architecture.motion, self._size_of(way[0], node.scale / 2)
        greys = [grey(frame, size) for frame in frames_used(way, motion)]
        ends = [scaled(frame, size) for frame in (way[0], way[-1]) if motion == "rgb_difference"]
        with meter.stage("motion"):
            image = as_tensor(motion_image(greys, ends, motion))
        return _regress(self.networks.wrapped("propagator", f"propagation{node.stage}"), image, way[0], boxes, guesses)

    def refine(self, node: Node, frame: Frame, boxes: Floats) -> Estimate:
        if not self.refines or self.networks.refiner is None:
            return boxes, np.ones(len(boxes))
        image = as_tensor(scaled(frame, self._size_of(frame, node.scale)))
        return _regress(self.networks.wrapped("refiner", f"refinement{node.stage}"), image, frame, boxes)

    def _size_of(self, frame: Frame, scale: float) -> tuple[int, int]:
        return size_within(frame.width, frame.height, max(self.size * scale, 32))


def _regress(network: Network, image: torch.Tensor, frame: Frame, *boxes: Floats) -> Estimate:
    device, to_image = network.device.torch_name, np.tile(np.divide(image.shape[:0:-1], (frame.width, frame.height)), 2)
    inputs = [torch.from_numpy(xyxy * to_image).float().to(device) for xyxy in boxes]
    moved, logits, *_ = network(image[None], torch.zeros(len(boxes[0]), device=device), *inputs)
    return moved.cpu().double().numpy() / to_image, logits.sigmoid().cpu().double().numpy()
