"""The pinhole camera and the canvas it projects onto.

The world is in metres: x to the right of the main road, y along it, z up. The canvas is the image
plus a margin for camera shake, supersampled. Pixel i covers i..i+1 on both.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FPS = 25
IMAGE_SIZE = (960, 540)
MARGIN_PX = 8
SUPERSAMPLING = 2
PADDED_SIZE = (IMAGE_SIZE[0] + 2 * MARGIN_PX, IMAGE_SIZE[1] + 2 * MARGIN_PX)
CANVAS_SIZE = (PADDED_SIZE[0] * SUPERSAMPLING, PADDED_SIZE[1] * SUPERSAMPLING)
COARSE_STEP = 8  # canvas pixels to a pixel of the smooth maps: light, haze and glare
COARSE_SIZE = (CANVAS_SIZE[0] // COARSE_STEP, CANVAS_SIZE[1] // COARSE_STEP)
NEAR_PLANE_M = 1.0
FRACTION_BITS = 4


@dataclass(frozen=True, eq=False)
class Camera:
    position_m: Array  # (3,)
    matrix: Array  # (3, 3), from an offset in the world to homogeneous canvas pixels
    focal_px: float  # in image pixels

    def project(self, points_m: Array) -> tuple[Array, Array]:
        """Canvas pixels (..., 2) and depths (...); pixels behind the near plane are meaningless."""
        homogeneous = (points_m - self.position_m) @ self.matrix.T
        depth_m = homogeneous[..., 2]
        return homogeneous[..., :2] / np.maximum(depth_m, NEAR_PLANE_M)[..., None], depth_m

    def project_lengthwise(self, points_m: Array, axis: Array) -> Array:
        """Canvas pixels (N, 2) of something long that may reach behind the camera.

        Points behind the near plane slide along `axis` (3,) onto it, which cuts the thing off out of view.
        """
        homogeneous = self.matrix @ (points_m - self.position_m).T  # (3, N)
        if homogeneous[2].min() < NEAR_PLANE_M:
            step = self.matrix @ axis
            homogeneous += np.outer(step / step[2], np.maximum(NEAR_PLANE_M - homogeneous[2], 0))
        return np.ascontiguousarray((homogeneous[:2] / homogeneous[2]).T, np.float32)

    def outside_view_m(self, points_m: Array) -> Array:
        """How far (N,) points are beyond the sides of the view; negative inside it."""
        across, down, depth = self.matrix
        normals = np.array([-across, -down, across - CANVAS_SIZE[0] * depth, down - CANVAS_SIZE[1] * depth])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return np.asarray(((points_m - self.position_m) @ normals.T).max(axis=1))

    def ground_homography(self) -> Array:
        """(3, 3), from (x, y, 1) on the ground to homogeneous canvas pixels."""
        return np.column_stack([self.matrix[:, :2], -self.matrix @ self.position_m])

    def distance_m(self, point_m: Array) -> float:
        """Distance along the ground, which is what orders upright things."""
        return float(np.hypot(*(point_m[:2] - self.position_m[:2])))


def random_camera(rng: np.random.Generator, half_width_m: float) -> Camera:
    """A camera on a footbridge or a roadside mast that faces the world's origin."""
    focal_px = rng.uniform(800, 1350)
    height_m = rng.uniform(6.0, 11.0)
    offset_m = rng.uniform(-1, 1) * (half_width_m + 9)
    setback_m = rng.uniform(30, 48)
    yaw = np.arctan2(-offset_m, setback_m) * rng.uniform(0.7, 1.2) + rng.normal(0, 0.05)
    # The top edge of the image lies a little above or below the horizon.
    pitch = np.arctan(IMAGE_SIZE[1] / 2 / focal_px) + rng.uniform(-0.06, 0.085)
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), -np.sin(pitch)])
    level = np.array([np.cos(yaw), -np.sin(yaw), 0.0])
    roll = rng.normal(0, 0.015)
    right = np.cos(roll) * level + np.sin(roll) * np.cross(forward, level)
    focal = focal_px * SUPERSAMPLING
    intrinsics = np.array([[focal, 0, CANVAS_SIZE[0] / 2], [0, focal, CANVAS_SIZE[1] / 2], [0, 0, 1]])
    rotation = np.array([right, np.cross(forward, right), forward])
    return Camera(np.array([offset_m, -setback_m, height_m]), intrinsics @ rotation, focal_px)


def at_height(points_m: Array, height_m: float) -> Array:
    """Ground points (..., 2) as world points (..., 3)."""
    return np.concatenate([points_m, np.full((*points_m.shape[:-1], 1), height_m)], axis=-1)


def to_fixed_point(pixels: Array) -> Array:
    """Coordinates for OpenCV's drawing calls, which put pixel centres on integers."""
    return np.asarray(np.rint((pixels - 0.5) * (1 << FRACTION_BITS)), np.int32)


def fill(image: Array, pixels: Array, colour: Any, line_type: int = cv2.LINE_8) -> None:
    """Paints one convex polygon (K, 2)."""
    cv2.fillConvexPoly(image, to_fixed_point(pixels), colour, line_type, FRACTION_BITS)


def convex_hull(pixels: Array) -> Array:
    return cv2.convexHull(pixels.reshape(-1, 2))[:, 0]


def bounds(pixels: Array) -> Array:
    """The xyxy box (4,) around points (..., 2)."""
    x, y = pixels[..., 0], pixels[..., 1]
    return np.array([x.min(), y.min(), x.max(), y.max()])


def window(xyxy: Array) -> tuple[slice, slice]:
    """The rows and columns that a box touches; indexing clips the far ends."""
    left, top, right, bottom = xyxy.tolist()
    return slice(max(int(top), 0), max(int(bottom + 1), 0)), slice(max(int(left), 0), max(int(right + 1), 0))
