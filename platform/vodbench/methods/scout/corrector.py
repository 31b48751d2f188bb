"""Spends the lattice's refinement network on the tracks that need it most."""

from collections import deque
from statistics import fmean

import numpy as np
import torch
from torch import Tensor, nn

from vodbench import meter
from vodbench.arrays import Floats, Ints
from vodbench.boxes import iou, sides
from vodbench.errors import BadInput
from vodbench.frame import Frame
from vodbench.methods.lattice.networks import load_networks
from vodbench.methods.lattice.thin import ThinRefiner, centred, refiner_crop
from vodbench.methods.scout.tracks import DoubtedTracks
from vodbench.network.parts import own_network
from vodbench.paths import AnyPath

_STAGE = "correction"
_LEAST_NEED = 0.05
_LEAST_SIDE = 3.0
_FIRST_SAVINGS, _MOST_SAVINGS = 8, 16  # in frames' worth of budget
_FIRST_AUDITS, _AUDITS, _AUDITS_KEPT = 4, 2, 16  # boxes


class _OnCrops(nn.Module):
    def __init__(self, refiner: ThinRefiner) -> None:
        super().__init__()
        self.refiner, self.unit_box = refiner, nn.Parameter(torch.tensor([[0.0, 0, 1, 1]]))

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """From (N, H, W, 3) to (N, 5): the corners, in sides from the old box's first corner, and the fit."""
        moved, logits = self.refiner.regress(centred(crops), self.unit_box)
        return (torch.cat([moved, logits.sigmoid()[:, None]], dim=1),)


def load_refiner(file: AnyPath) -> nn.Module:
    if not isinstance(refiner := load_networks(file).refiner, ThinRefiner):
        raise BadInput(f"{file}: scout needs a lattice whose refinement network is the thin one")
    return _OnCrops(refiner)


class Corrector:
    """The network spoils boxes on footage unlike its training, so it works only while it agrees with the detector."""

    def __init__(self, weights: AnyPath, rate: float, least_agreement: float) -> None:
        self._rate, self._least_agreement = rate, least_agreement
        self._savings, self._agreements = rate * _FIRST_SAVINGS, deque[float](maxlen=_AUDITS_KEPT)
        self._network = own_network(load_refiner, weights, _STAGE) if rate else None
        self._is_trusted = False

    def earn(self) -> None:
        self._savings = min(self._savings + self._rate, max(self._rate * _MOST_SAVINGS, 1))

    def audit(self, tracks: DoubtedTracks) -> None:
        """Tries the network on a key frame's surest boxes."""
        xyxy = tracks.visible_xyxy
        rows = _usable(xyxy)[: _AUDITS if self._agreements else _FIRST_AUDITS]
        if self._rate and len(rows):
            refined = [self._refined(tracks.seen_in, xyxy[row]) for row in rows]
            self._agreements.extend(iou(np.array([box for box, _ in refined]), xyxy[rows]))
            self._is_trusted = fmean(self._agreements) >= self._least_agreement
            if self._is_trusted:
                for row, (box, fit) in zip(rows, refined, strict=True):
                    tracks.put(row, box, fit)

    def correct(self, tracks: DoubtedTracks) -> None:
        if self._is_trusted and self._savings >= 1:
            xyxy, need = tracks.visible_xyxy, tracks.need
            rows = _usable(xyxy)
            rows = rows[need[rows] > _LEAST_NEED]
            for row in rows[np.argsort(-need[rows], kind="stable")[: int(self._savings)]]:
                tracks.put(row, *self._refined(tracks.seen_in, xyxy[row]))

    def _refined(self, frame: Frame, xyxy: Floats) -> tuple[Floats, float]:
        """One box at a time, so that the network is compiled for one shape."""
        assert self._network is not None
        self._savings -= 1
        pixels, size = frame.pixels, np.tile(sides(xyxy), 2)
        with meter.stage(_STAGE):
            crop = torch.from_numpy(refiner_crop(pixels, xyxy).astype(np.float32)).to(self._network.device.torch_name)
            moved = self._network(crop)[0].cpu().numpy()[0].astype(np.float64)
        return np.tile(xyxy[:2], 2) + moved[:4] * size, moved[4]


def _usable(xyxy: Floats) -> Ints:
    return np.flatnonzero(sides(xyxy).min(axis=1) >= _LEAST_SIDE)
