"""The network that classifies a tube from crops of it."""

from typing import Any, Literal

import numpy as np
from torch import Tensor, nn

from vodbench.arrays import Floats, Image
from vodbench.boxes import centres, sides
from vodbench.crops import Cropper
from vodbench.network.backbones import crop_features, resnet
from vodbench.paths import AnyPath
from vodbench.weights import fill, load_part

ClassifierName = Literal["thin", "resnet18", "resnet50", "resnet101"]

_CONTEXT = 1.3  # a crop's sides, in the box's


class TubeClassifier(nn.Module):
    """From (N, S, S, 3) crops to logits: one for each class, then the background's."""

    def __init__(self, name: ClassifierName, classes: tuple[str, ...], pretrained: bool = False) -> None:
        super().__init__()
        self.classes, self.crop_side = classes, 48 if name == "thin" else 224
        features: Any = crop_features(self.crop_side) if name == "thin" else resnet(name, pretrained)
        self.features = features
        self.logits = nn.Linear(128 if name == "thin" else features.num_features, len(classes) + 1)

    def forward(self, crops: Tensor) -> tuple[Tensor]:
        return (self.logits(self.features((crops.permute(0, 3, 1, 2).float() - 114) / 58)).float(),)

    def crops(self, image: Image, xyxy: Floats) -> Image:
        return Cropper(image).crops(centres(xyxy), np.maximum(sides(xyxy), 1) * _CONTEXT, self.crop_side)


def load_classifier(file: AnyPath) -> TubeClassifier:
    state, card = load_part(file, "tubes")
    classifier = TubeClassifier(card.architecture["network"], card.classes)
    fill(classifier, state, f"{file}: not weights of the classifier that its card describes")
    return classifier
