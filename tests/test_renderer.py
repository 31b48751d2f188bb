"""Rendered scenes are reproducible, exactly labelled and hard in the ways that real footage is."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest

from vodbench.datasets.renderer import render_scene
from vodbench.datasets.renderer.camera import Array
from vodbench.datasets.renderer.labels import Labeller
from vodbench.datasets.renderer.painting import Painter
from vodbench.datasets.renderer.roads import ROAD_KINDS, random_layout
from vodbench.datasets.renderer.scene import Scene
from vodbench.datasets.renderer.scenery import OPEN_GROUND, Scenery
from vodbench.datasets.renderer.traffic import Traffic

FRAMES = 64


@dataclass(frozen=True)
class Sighting:
    frame: int
    xyxy: Array
    truncation: float
    occlusion: float


def image_files(root: Path) -> list[bytes]:
    return [path.read_bytes() for path in sorted(root.rglob("*.jpg"))]


def frame_elements(root: Path) -> list[bytes]:
    (path,) = root.rglob("*.xml")
    return [ElementTree.tostring(frame).strip() for frame in ElementTree.parse(path).iter("frame")]


@pytest.fixture(scope="module")
def demo(tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("rendered")
    for number in range(4):
        render_scene(root, "test", number, FRAMES)
    return root


@pytest.fixture(scope="module")
def tracks(demo: Path) -> list[list[Sighting]]:
    found = defaultdict(list)
    for path in demo.rglob("*.xml"):
        for frame in ElementTree.parse(path).iter("frame"):
            for target in frame.iter("target"):
                box, attribute = target
                x, y, w, h = (float(box.attrib[key]) for key in ("left", "top", "width", "height"))
                ratios = (float(attribute.attrib[key]) for key in ("truncation_ratio", "occlusion_ratio"))
                sighting = Sighting(int(frame.attrib["num"]), np.array([x, y, x + w, y + h]), *ratios)
                found[path, target.attrib["id"]].append(sighting)
    return list(found.values())


def test_files_follow_the_ua_detrac_layout(demo: Path) -> None:
    paths = sorted((demo / "DETRAC-Test-Annotations-XML").iterdir())
    attributes = [ElementTree.parse(path).getroot()[0].attrib for path in paths]
    images = sorted((demo / "Insight-MVT_Annotation_Test" / "MVI_rendered_test_0003").iterdir())

    assert [path.name for path in paths] == [f"MVI_rendered_test_000{number}.xml" for number in range(4)]
    assert [a["sence_weather"] for a in attributes] == ["sunny", "cloudy", "rainy", "night"]
    assert {a["origin"] for a in attributes} == {"rendered"}
    assert [path.name for path in images] == [f"img{number:05d}.jpg" for number in range(1, FRAMES + 1)]
    assert np.asarray(cv2.imread(str(images[0]))).shape == (540, 960, 3)


def test_a_shorter_render_is_a_prefix_and_replaces_a_longer_one(tmp_path: Path) -> None:
    assert render_scene(tmp_path, "train", 2, 6) == "MVI_rendered_train_0002"
    images, frames = image_files(tmp_path), frame_elements(tmp_path)

    render_scene(tmp_path, "train", 2, 3)

    assert len(set(images)) == len(frames) == 6
    assert image_files(tmp_path) == images[:3]
    assert frame_elements(tmp_path) == frames[:3]


def test_train_and_test_scenes_have_different_roads() -> None:
    train, test = Scene("train", 1), Scene("test", 1)

    assert cv2.absdiff(train.painter.paint([]), test.painter.paint([])).mean() > 10
    routes = [{tuple(v.route.points_m[-1]) for v in scene.traffic.vehicles} for scene in (train, test)]
    assert routes[0].isdisjoint(routes[1])


def test_bad_arguments_are_refused_before_anything_is_written(tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="'val'"):
        render_scene(tmp_path, "val", 0, 1)  # type: ignore[arg-type]
    with pytest.raises(ValueError, match="got -1"):
        render_scene(tmp_path, "test", -1, 1)
    with pytest.raises(ValueError, match="got 0"):
        render_scene(tmp_path, "test", 0, 0)
    assert not list(tmp_path.iterdir())


def test_boxes_agree_with_the_painted_pixels_under_camera_shake() -> None:
    scene = next(s for s in (Scene("test", number) for number in count()) if s.sensor.is_unstable)
    # Nothing in the scenery, so that every lit pixel belongs to the one vehicle that is painted.
    black = np.zeros_like(scene.painter.paint([]))
    void = Scenery(black, black, np.full(black.shape[:2], OPEN_GROUND, np.uint8), np.ones(black.shape))
    painter, labeller = Painter(scene.camera, scene.weather, void), Labeller(void, [])
    errors_px = []
    for index, figure in enumerate(painter.arrange(scene.traffic.vehicles)):
        for label in labeller.label([figure], scene.sensor.corner_px(index)):
            white = cv2.threshold(painter.paint([figure]), 0, 255, cv2.THRESH_BINARY)[1]
            jpeg = np.frombuffer(scene.sensor.record(index, white, None), np.uint8)
            rows, columns = np.nonzero(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)) > 100)
            errors_px.append(label.xyxy - (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))

    assert len(errors_px) >= 10
    assert np.percentile(np.abs(errors_px), 90) < 1
    assert np.abs(np.median(errors_px, axis=0)).max() < 0.4  # a slip of half a pixel would show here


def test_boxes_lie_in_the_image_and_range_from_small_to_large(tracks: list[list[Sighting]]) -> None:
    boxes = np.array([sighting.xyxy for track in tracks for sighting in track])
    widths = boxes[:, 2] - boxes[:, 0]

    assert 8 <= len(boxes) / (4 * FRAMES) <= 22
    assert boxes.min() >= 0
    assert (boxes[:, 2:] <= (960.001, 540.001)).all()
    assert np.mean(widths < 32) > 0.1
    assert widths.max() > 200


def test_tracks_are_smooth(tracks: list[list[Sighting]]) -> None:
    # The image's edge puts a kink in a truncated box's path.
    bends_px = [
        np.abs(before.xyxy - 2 * now.xyxy + after.xyxy).max()
        for track in tracks
        for before, now, after in zip(track, track[1:], track[2:], strict=False)
        if after.frame - before.frame == 2 and before.truncation == after.truncation == 0
    ]

    assert len(bends_px) > 1000
    assert max(bends_px) < 2


def test_vehicles_enter_leave_and_hide_each_other(tracks: list[list[Sighting]]) -> None:
    assert any(track[0].frame > 1 and track[0].truncation > 0.5 for track in tracks)
    assert any(track[-1].frame < FRAMES and track[-1].truncation > 0.5 for track in tracks)
    occlusions = np.array([sighting.occlusion for track in tracks for sighting in track])
    assert np.mean(occlusions > 0.5) > 0.02
    assert np.mean(occlusions == 0) > 0.3


@pytest.mark.parametrize("kind", ROAD_KINDS)
def test_vehicles_stop_go_and_change_lane_without_touching(kind: str) -> None:
    rng = np.random.default_rng(0)
    traffic = Traffic(rng, random_layout(rng, kind))
    speeds_mps, lane_changes = [], 0
    for _ in range(40):
        for _ in range(5):
            traffic.step(0.2)
        footprints = []
        for vehicle in traffic.vehicles:
            x, y, cos, sin = vehicle.pose()
            size_m = (vehicle.model.length_m, vehicle.model.width_m)
            footprints.append(((x, y), size_m, math.degrees(math.atan2(sin, cos))))
            speeds_mps.append(vehicle.speed_mps)
            lane_changes += vehicle.leaving is not None
        for first, second in combinations(footprints, 2):
            if math.dist(first[0], second[0]) < 13:
                assert cv2.rotatedRectangleIntersection(first, second)[0] == cv2.INTERSECT_NONE

    assert min(speeds_mps) < 0.1
    assert max(speeds_mps) > 6
    assert lane_changes > 0
