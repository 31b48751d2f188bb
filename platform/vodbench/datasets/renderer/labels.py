"""Decides which vehicles are labelled in a frame, and which parts of the image are ignored."""

from dataclasses import dataclass

import cv2
import numpy as np

from vodbench.datasets.renderer.camera import (
    IMAGE_SIZE,
    MARGIN_PX,
    SUPERSAMPLING,
    Array,
    Camera,
    at_height,
    bounds,
    fill,
    window,
)
from vodbench.datasets.renderer.painting import Figure
from vodbench.datasets.renderer.roads import Layout
from vodbench.datasets.renderer.scenery import OPEN_GROUND, Scenery

CAR_WIDTH_M = 1.75
TALLEST_VEHICLE_M = 3.6
FAR_CAR_PX = 11.0  # a road is ignored from the depth at which a car seen head-on is this wide
MAX_IGNORED_SHARE = 0.5  # the share at which UA-DETRAC's scorer drops a detection
MIN_VISIBLE_SHARE = 0.15
PLAINLY_VISIBLE_PX = 2500  # this much of a near bus is clear to see, whatever its share
MIN_SIDE_PX = 6.0
_IMAGE_CORNERS = (np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * IMAGE_SIZE).astype(np.float32)


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    track: int  # from 1, in order of first appearance
    kind: str
    xyxy: Array  # (4,), in image pixels, around the part of the outline in the image
    truncation: float  # the share of the outline that is outside the image
    occlusion: float  # the share of the outline in the image that something hides


def ignored_regions(layout: Layout, camera: Camera) -> list[Array]:
    """Boxes in whole image pixels over the far stretches of every road."""
    far_m = camera.focal_px * CAR_WIDTH_M / FAR_CAR_PX
    regions: list[Array] = []
    for road in layout.roads:
        kerbs_m = road.at(road.stations_m[:, None], np.array([-1, 1]) * (road.half_width_m + 1))
        pixels, depth_m = camera.project(np.hstack([at_height(kerbs_m, z) for z in (0, TALLEST_VEHICLE_M)]))
        far = np.flatnonzero(depth_m.mean(axis=1) > far_m)
        # Short stretches, so that a road which runs across the image is not covered by one huge box.
        for start in far[::30]:
            box = bounds(pixels[start : min(start + 31, far[-1] + 1)]) / SUPERSAMPLING - MARGIN_PX
            box = np.clip(np.rint(box), 0, np.tile(IMAGE_SIZE, 2))
            if regions and _area(box) > 0:
                merged = bounds(np.reshape([regions[-1], box], (4, 2)))
                if _area(merged) < 1.6 * _area(regions[-1]):
                    regions[-1] = merged
                    continue
            if _area(box) > 0:
                regions.append(box)
    return regions


def _area(xyxy: Array) -> float:
    return float(np.prod(xyxy[2:] - xyxy[:2]))


class Labeller:
    def __init__(self, scenery: Scenery, ignored: list[Array]) -> None:
        self._prop_distance_m = scenery.distance_m[::SUPERSAMPLING, ::SUPERSAMPLING].copy()
        self._ignored = np.zeros(IMAGE_SIZE[::-1], bool)
        for left, top, right, bottom in np.array(ignored, int):
            self._ignored[top:bottom, left:right] = True
        self._tracks: dict[int, int] = {}

    def label(self, figures: list[Figure], corner_px: Array) -> list[Label]:
        """Labels for figures given back to front, in a frame whose corner is at `corner_px`."""
        left, top = np.rint(corner_px).astype(int)
        prop_distance_m = self._prop_distance_m[top:, left:][: IMAGE_SIZE[1], : IMAGE_SIZE[0]]
        covered = np.zeros(IMAGE_SIZE[::-1], bool)
        labels = []
        for figure in reversed(figures):
            whole = (figure.outline / SUPERSAMPLING - corner_px).astype(np.float32)
            outline = _clip_to_image(whole)
            if len(outline) < 3:
                continue
            xyxy = bounds(outline).astype(float)
            rows, columns = area = window(xyxy)
            body = np.zeros(covered[area].shape, bool)
            fill(body.view(np.uint8), outline - (columns.start, rows.start), 1)
            clear = prop_distance_m[area] >= int(min(figure.distance_m, OPEN_GROUND))
            visible_px = np.count_nonzero(body & clear & ~covered[area])
            covered[area] |= body
            unhidden = float(visible_px / max(int(np.count_nonzero(body)), 1))
            inside = min(cv2.contourArea(outline) / cv2.contourArea(whole), 1.0)
            if (
                (unhidden * inside >= MIN_VISIBLE_SHARE or visible_px >= PLAINLY_VISIBLE_PX)
                and min(xyxy[2:] - xyxy[:2]) >= MIN_SIDE_PX
                and np.count_nonzero(self._ignored[area]) < MAX_IGNORED_SHARE * body.size
            ):
                track = self._tracks.setdefault(figure.vehicle.serial, len(self._tracks) + 1)
                labels.append(Label(track, figure.vehicle.model.kind, xyxy, 1 - inside, 1 - unhidden))
        return sorted(labels, key=lambda label: label.track)


def _clip_to_image(outline: Array) -> Array:
    """The part (K, 2) of a convex polygon that is inside the image."""
    if outline.min() >= 0 and (outline <= IMAGE_SIZE).all():
        return outline
    area_px, corners = cv2.intersectConvexConvex(outline, _IMAGE_CORNERS)
    return corners[:, 0].clip(0, IMAGE_SIZE).astype(np.float32) if area_px > 1 else outline[:0]
