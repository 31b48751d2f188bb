"""The lattice's joint loss."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from vodbench.methods.lattice.deltas import centre_and_size, decode, encode
from vodbench.methods.lattice.networks import Networks
from vodbench.methods.lattice.thin import CELLS, search_window, squared_cells_from
from vodbench.training.overlaps import iou
from vodbench.training.part import Batch

FALSE, GONE, PRESENT = range(3)  # a box is on no object, on one that the target frame lacks, or on one that it has
_BETA = 0.2  # of smooth L1: 2% of a side
_LEAST_IOU_TO_REFINE = 0.3


class LatticeLoss(nn.Module):
    def __init__(self, networks: Networks, refinement_weight: float) -> None:
        super().__init__()
        self.networks, self.refinement_weight = networks, refinement_weight

    def forward(self, batch: Batch) -> Tensor:
        unit, (count, objects) = self.networks.architecture.unit, batch["kinds"].shape
        owners = torch.arange(count, device=batch["kinds"].device).repeat_interleave(objects)
        boxes, starts, ends, guesses, kinds = (
            batch[key].flatten(0, 1) for key in ("boxes", "starts", "ends", "guesses", "kinds")
        )
        present = kinds == PRESENT
        # In units a and c, T learns the object's own motion and leaves the detector's error to S.
        wanted = decode(encode(ends, starts), boxes) if unit in "ac" else ends
        moved, confidence, *places = self.networks.propagator(batch["motion"], owners, boxes / 2, guesses / 2)
        moved = 2 * moved
        overlap, loss, learnt = iou(moved.detach(), wanted), moved.new_zeros(()), present
        if places:
            loss = _place_loss(places[0], guesses, wanted, present)
            learnt = present & (overlap > 0.2)  # elsewhere it chose another peak, which no small step mends
        loss = loss + _box_loss(moved, wanted, boxes, learnt)
        loss = loss + _mean(_logistic(confidence, (overlap > 0.5) & present), kinds != FALSE)
        if self.networks.refiner is None:
            return loss

        moved = moved.detach() if unit == "c" else moved
        refined, quality = self.networks.refiner(batch["target"], owners, moved)
        near = present & (iou(moved.detach(), ends) >= _LEAST_IOU_TO_REFINE)
        fit = iou(refined.detach()[:, None], batch["labels"][owners]).amax(dim=1)
        refinement = _box_loss(refined, ends, moved.detach(), near) + _logistic(quality, (fit - 0.45) / 0.4).mean()
        return loss + self.refinement_weight * refinement


def _box_loss(xyxy: Tensor, wanted: Tensor, reference: Tensor, counted: Tensor) -> Tensor:
    errors = smooth_l1_loss(encode(xyxy, reference), encode(wanted, reference), reduction="none", beta=_BETA)
    return _mean(errors.sum(dim=1), counted)


def _place_loss(logits: Tensor, guesses: Tensor, wanted: Tensor, present: Tensor) -> Tensor:
    centre, size = search_window(guesses)
    place = (centre_and_size(wanted)[0] - centre) / size
    errors = -((-squared_cells_from(place)).softmax(dim=1) * logits.log_softmax(dim=1)).sum(dim=1)
    return _mean(errors, present & (place.abs().amax(dim=1) < 0.5 - 0.5 / CELLS))


def _logistic(logits: Tensor, wanted: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, wanted.float().clamp(0, 1), reduction="none")


def _mean(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)
