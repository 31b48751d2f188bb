import numpy as np
import pytest
import torch
from torchvision.ops import batched_nms, box_iou

from factories import boxes
from vodbench.boxes import iou_matrix, nms, xywh_to_xyxy
from vodbench.classes import ClassMap
from vodbench.detections import Detections
from vodbench.errors import BadInput


@pytest.mark.parametrize("seed", range(5))
def test_iou_and_nms_equal_torchvision(seed):
    rng = np.random.default_rng(seed)
    xyxy = xywh_to_xyxy(rng.uniform(5, 60, (300, 4)))
    scores, groups = rng.random(300), rng.integers(0, 3, 300)
    tensors = [torch.from_numpy(array) for array in (xyxy, scores, groups)]

    expected = batched_nms(*tensors, 0.5).tolist()

    assert iou_matrix(xyxy, xyxy) == pytest.approx(box_iou(tensors[0], tensors[0]).numpy())
    assert nms(xyxy, scores, groups).tolist() == expected
    assert nms(xyxy, scores, groups, most=7).tolist() == expected[:7]


def test_detections_check_their_shapes_and_cannot_be_changed():
    with pytest.raises(ValueError, match="expected shapes"):
        Detections.untracked(np.zeros((2, 4)), np.zeros(3), np.zeros(2, np.int64))
    with pytest.raises(ValueError, match="read-only"):
        boxes((0, 0, 1, 1)).xyxy[0, 0] = 5


def test_a_car_and_a_truck_on_one_spot_become_one_vehicle():
    class_map = ClassMap.for_model(["person", "Car", "truck"], ["vehicle"])
    found = boxes(
        (0, 0, 9, 9), (0, 0, 9, 9), (0, 0, 9, 10), (50, 0, 59, 9), score=[1, 0.6, 0.8, 0.3], label=[0, 1, 2, 1]
    )

    vehicles = class_map.apply(found)

    assert vehicles.scores.tolist() == [0.8, 0.3]
    assert vehicles.labels.tolist() == [0, 0]


def test_a_one_to_one_map_suppresses_nothing():
    found = boxes((0, 0, 9, 9), (0, 0, 9, 9))
    assert len(ClassMap.for_model(["person"], ["pedestrian"]).apply(found)) == 2


def test_coco_has_16_of_the_30_vid_classes():
    from vodbench.datasets.vid import CLASSES
    from vodbench.detectors.coco import COCO_CLASSES

    names = list(CLASSES.values())
    covered = ClassMap.for_model(COCO_CLASSES, names).covered(names)

    assert (len(COCO_CLASSES), COCO_CLASSES[2], COCO_CLASSES[20]) == (90, "car", "cow")
    assert len(covered) == 16
    assert {"cattle", "domestic_cat", "watercraft"} < set(covered)


def test_a_stated_map_replaces_the_built_in_one():
    assert ClassMap.for_model(["car", "bus"], ["vehicle"], {"bus": "vehicle"}).wanted.tolist() == [1]
    with pytest.raises(BadInput, match="did you mean 'bus'"):
        ClassMap.for_model(["car", "bus"], ["vehicle"], {"buss": "vehicle"})
    with pytest.raises(BadInput, match="none of its classes"):
        ClassMap.for_model(["car"], ["pedestrian"])
