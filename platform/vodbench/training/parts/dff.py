"""Trains Deep Feature Flow's flow network on the loss of a detector that stays as it is."""

import copy
from typing import Literal, Self

import numpy as np
import torch
from effdet import EfficientDet
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, smooth_l1_loss

from vodbench.arrays import Floats
from vodbench.boxes import sides
from vodbench.detections import Detections
from vodbench.detectors.efficientdet.model import Normalise
from vodbench.detectors.kinds import WeightsSource
from vodbench.detectors.model import ModelDetector
from vodbench.errors import BadInput
from vodbench.footage import Video
from vodbench.hardware import Device
from vodbench.methods.dff import ByNetwork
from vodbench.methods.dff.flow_network import SHRINK, FlowNetwork
from vodbench.network.wrapper import Network
from vodbench.settings import Size
from vodbench.training.augment import Augmentation
from vodbench.training.detection_loss import DetectionLoss
from vodbench.training.material import Material
from vodbench.training.part import Batch, Part, Step, weights_files
from vodbench.training.parts.efficientdet import DetectorPart, EfficientDetStep
from vodbench.weights import State

_FINEST_STRIDE = 8


class DffStep(Step):
    train: Literal["dff"]
    detector: WeightsSource  # an EfficientDet trained on these classes
    size: Size | None = None
    max_gap: int = Field(default=9, ge=1)  # frames from the key
    guidance: float = Field(default=1.0, ge=0)  # the weight of the tracks' own motion
    augment: Augmentation = Augmentation(scale=(0.8, 1.25), colour=0.2)

    def build(self, material: Material) -> Part:
        return FlowPart(self, material)

    def input_files(self) -> list[str]:
        return weights_files(self.detector)


class _WithLoss(nn.Module):
    def __init__(self, network: FlowNetwork, detector: EfficientDet, guidance: float) -> None:
        super().__init__()
        self.network, self.detector, self.guidance = network, detector.requires_grad_(False), guidance
        self.normalise, self.loss = Normalise(), DetectionLoss(detector)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.detector.eval()
        return self

    def forward(self, batch: Batch) -> Tensor:
        current, key = (batch[name].float().contiguous(memory_format=torch.channels_last) for name in ("pixels", "key"))
        maps = self.detector.backbone(self.normalise(key))
        outputs = self.network(avg_pool2d(current, SHRINK), avg_pool2d(key, SHRINK), *maps)
        pyramid = self.detector.fpn(list(outputs[: len(maps)]))
        heads = self.detector.class_net(pyramid), self.detector.box_net(pyramid)
        loss = self.loss(heads, batch["boxes"], batch["labels"], batch["ignored"], batch["known"])

        # The detection loss alone has no gradient towards an object that moved further than its own size.
        motion, inside = batch["motion"][:, :2], batch["motion"][:, 2:]
        for level, flow in enumerate(outputs[len(maps) :]):
            weight = avg_pool2d(inside, 2**level)
            wanted = avg_pool2d(motion * inside, 2**level) / weight.clamp(min=1e-6) / 2**level
            error = smooth_l1_loss(flow, wanted, reduction="none", beta=0.05)
            loss = loss + self.guidance * (error * weight).sum() / (weight.sum() + 1)
        return loss


class FlowPart(Part):
    def __init__(self, step: DffStep, material: Material) -> None:
        if step.augment.zoom:
            raise BadInput("augment.zoom: would warp the two frames differently")
        self._step, self._frames = step, step.frames_of(material)
        shared = step.model_dump(include={"out", "epochs", "size", "augment"})
        self._detector = DetectorPart(EfficientDetStep(train="efficientdet", weights=step.detector, **shared), material)
        channels = self._detector.network.backbone.feature_info.channels()
        self._network = FlowNetwork(channels)
        self.sample_count, self.architecture = len(self._frames), {"channels": channels}
        self.inherited = self._detector.inherited
        self.module = _WithLoss(self._network, self._detector.network, step.guidance)

    def sample(self, index: int, rng: np.random.Generator) -> Batch:
        (clip, frame), viewer = self._frames[index], self._detector.viewer
        key = clip.frame_before(frame, self._step.max_gap, rng)
        same_draws = copy.deepcopy(rng)  # so that both frames are scaled, cropped and coloured alike
        view = viewer.view(clip, frame, rng, np.concatenate(clip.pairs(frame, key)))
        now, then = np.split(view.pop("carried")[:-1].double().numpy(), 2)
        motion = torch.from_numpy(_motion_in_boxes(now, then, viewer.canvas)).float()
        return view | {"key": viewer.view(clip, key, same_draws)["pixels"], "motion": motion}

    def validate(self, device: Device) -> dict[str, float | None]:
        network = Network(copy.deepcopy(self._network), "flow", device)

        def detect(detector: ModelDetector, video: Video, index: int) -> Detections:
            key = video.frame(max(0, index - (self._step.max_gap + 1) // 2))
            return detector.heads(ByNetwork(network, key, detector.features(key)).features_in(video.frame(index)))

        return self._detector.validate(device, detect)

    def state(self) -> State:
        return self._network.state_dict()


def _motion_in_boxes(now: Floats, then: Floats, canvas: tuple[int, int]) -> Floats:
    """(3, h, w) at the finest stride: the x and y in cells that take each box to its twin, and 1 inside boxes."""
    columns, rows = (np.arange(side // _FINEST_STRIDE) + 0.5 for side in canvas)
    motion = np.zeros((3, len(rows), len(columns)))
    now, then = now / _FINEST_STRIDE, then / _FINEST_STRIDE
    for k in np.argsort(now[:, 3]):  # an object that reaches lower in the image is usually in front
        x, y = (slice(max(0, round(now[k, a] - 0.5)), max(0, round(now[k, a + 2] + 0.5))) for a in (0, 1))
        stretch = sides(then[k]) / sides(now[k])
        motion[0, y, x] = then[k, 0] + (columns[x] - now[k, 0]) * stretch[0] - columns[x]
        motion[1, y, x] = (then[k, 1] + (rows[y] - now[k, 1]) * stretch[1] - rows[y])[:, None]
        motion[2, y, x] = 1
    return motion
