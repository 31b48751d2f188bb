"""Builds effdet's networks and fills them with weights."""

from dataclasses import dataclass

from effdet import EfficientDet, get_efficientdet_config
from pydantic import Field

from vodbench.detectors.coco import COCO_CLASSES, download_coco_weights
from vodbench.detectors.kinds import EfficientDetName
from vodbench.errors import BadInput
from vodbench.network.pixels import rounded_up
from vodbench.paths import AnyPath, parse_path
from vodbench.provenance import Provenance
from vodbench.settings import Settings, Size, blamed_on
from vodbench.weights import State, fill, load_weights, provenance_of, under

ANCHORS_PER_CELL = 9
CLASS_LAYER = "class_net.predict.conv_pw"
_LARGEST_STRIDE = 128


class Architecture(Settings):
    model: EfficientDetName
    size: Size  # frames are scaled to fit inside it
    anchor_scale: float = Field(gt=0)  # the side of a level's smallest anchor, in strides

    @classmethod
    def standard(cls, model: EfficientDetName) -> "Architecture":
        config = get_efficientdet_config(f"tf_efficientdet_{model}")
        return cls(model=model, size=tuple(config.image_size), anchor_scale=config.anchor_scale)

    @property
    def canvas(self) -> tuple[int, int]:
        """The network's input, width and height. At sizes that the strides do not divide, anchors would shift."""
        return rounded_up(self.size, _LARGEST_STRIDE)

    def build(self, class_count: int, pretrained_backbone: bool = False) -> EfficientDet:
        config = get_efficientdet_config(f"tf_efficientdet_{self.model}")
        config.image_size = self.canvas[::-1]
        config.anchor_scale = self.anchor_scale
        config.num_classes = class_count
        return EfficientDet(config, pretrained_backbone=pretrained_backbone)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    path: AnyPath
    state: State
    architecture: Architecture
    classes: tuple[str, ...] | None  # None where the file does not say
    provenance: Provenance

    @property
    def class_count(self) -> int:
        return _class_count(self.state)

    def build(self, architecture: Architecture) -> EfficientDet:
        network = architecture.build(self.class_count)
        fill(network, self.state, f"{self.path}: not weights of tf_efficientdet_{architecture.model}")
        return network


def read_checkpoint(weights: str, model: EfficientDetName | None) -> Checkpoint:
    """`weights` is `coco` or a file. `model` is needed unless the file is one of ours."""
    if weights == "imagenet":
        raise BadInput("'weights: imagenet' leaves the heads random, so it can only start a training")
    if weights == "coco" and model is None:
        raise BadInput("needs a 'model', from d0 to d7")
    path = parse_path(weights)
    if weights == "coco":
        path = download_coco_weights(get_efficientdet_config(f"tf_efficientdet_{model}").url)
    state, card = load_weights(path)
    # Trainers wrap the network in effdet's bench and in DistributedDataParallel. Anchors are rebuilt.
    state = {name.removeprefix("module.").removeprefix("model."): tensor for name, tensor in state.items()}
    state.pop("anchors.boxes", None)
    state = under("detector.", state) or state  # a detector that was trained together with another part
    provenance = provenance_of(path)
    with blamed_on(path):
        if f"{CLASS_LAYER}.weight" not in state:
            raise BadInput("not the weights of an EfficientDet")
        if card:
            architecture = Architecture.model_validate(card.architecture)
            if model not in (None, architecture.model):
                raise BadInput(f"holds a {architecture.model}, not a {model}")
            return Checkpoint(path, state, architecture, card.classes, provenance)
        if model is None:
            raise BadInput("does not say which EfficientDet it is; add 'model', from d0 to d7")
    classes = COCO_CLASSES if _class_count(state) == len(COCO_CLASSES) else None
    return Checkpoint(path, state, Architecture.standard(model), classes, provenance)


def _class_count(state: State) -> int:
    return len(state[f"{CLASS_LAYER}.weight"]) // ANCHORS_PER_CELL
