"""COCO's category ids 1 to 90, ten of which are unused."""

from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights

COCO_CLASSES: tuple[str, ...] = tuple(FasterRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"][1:])
