"""Paints one instant of the traffic over the scenery."""

from dataclasses import dataclass

import cv2
import numpy as np

from vodbench.datasets.renderer.camera import (
    CANVAS_SIZE,
    COARSE_SIZE,
    COARSE_STEP,
    FRACTION_BITS,
    NEAR_PLANE_M,
    Array,
    Camera,
    at_height,
    bounds,
    convex_hull,
    fill,
    to_fixed_point,
    window,
)
from vodbench.datasets.renderer.scenery import Scenery
from vodbench.datasets.renderer.traffic import Vehicle
from vodbench.datasets.renderer.vehicles import Finish, Mesh, build_mesh
from vodbench.datasets.renderer.weather import Weather

MIN_FACE_AREA_PX = 3.0  # on the canvas; smaller faces cost time and would be drawn too large
_BEAM_M = np.array([(0, 0.7, 0), (0, -0.7, 0), (5, -1.2, 0), (7, 0, 0), (5, 1.2, 0)])
_CORNERS = np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)]) / 2


@dataclass(frozen=True, eq=False, slots=True)
class Figure:
    """A vehicle as the camera sees it, in canvas pixels."""

    vehicle: Vehicle
    mesh: Mesh
    origin_m: Array  # (3,)
    axes: Array  # (3, 3), the vehicle's own axes as rows
    eye_m: Array  # (3,), the camera in the vehicle's frame
    distance_m: float
    pixels: Array  # (F, 4, 2)
    outline: Array  # (K, 2), the convex hull
    xyxy: Array  # (4,)

    def footprint_m(self, border_m: float = 0.0) -> Array:
        model = self.vehicle.model
        size_m = (model.length_m + 2 * border_m, model.width_m + 2 * border_m, 0)
        return np.asarray((_CORNERS * size_m) @ self.axes + self.origin_m)


class Painter:
    def __init__(self, camera: Camera, weather: Weather, scenery: Scenery) -> None:
        self._camera, self._weather, self._scenery = camera, weather, scenery
        self._meshes: dict[Vehicle, Mesh] = {}
        self._canvas = scenery.image.copy()

    def arrange(self, vehicles: list[Vehicle]) -> list[Figure]:
        """The vehicles in or near the view, each before any that hides it."""
        poses = np.array([vehicle.pose() for vehicle in vehicles]).reshape(-1, 4)
        # A vehicle just outside the view can still cast a shadow or a beam into it.
        reach_m = np.array([vehicle.model.length_m / 2 + 4 for vehicle in vehicles])
        near = np.flatnonzero(self._camera.outside_view_m(at_height(poses[:, :2], 1)) < reach_m)
        figures = [self._figure(vehicles[index], *poses[index].tolist()) for index in near]
        self._meshes = {figure.vehicle: figure.mesh for figure in figures}
        return _back_to_front(figures)

    def paint(self, figures: list[Figure]) -> Array:
        """The canvas, which the next call overwrites."""
        np.copyto(self._canvas, self._scenery.image)
        for figure in figures:
            self._paint_shadow(figure)
        for figure in figures:
            self._paint_body(figure)
        return self._canvas

    def glare(self, figures: list[Figure]) -> Array:
        """Light to add, on the coarse grid: halos round lamps, and beams on the road."""
        glare = np.zeros((*COARSE_SIZE[::-1], 3), np.uint8)
        strength = 1.0 if self._weather.name == "night" else 0.4
        for figure in figures:
            nose_m = figure.origin_m + figure.axes[0] * figure.vehicle.model.length_m / 2
            beam, depth_m = self._camera.project(nose_m + _BEAM_M @ figure.axes)
            if depth_m.min() > NEAR_PLANE_M:
                fill(glare, beam / COARSE_STEP, (26 * strength, 34 * strength, 38 * strength), cv2.LINE_AA)
        for figure in figures:
            fill(glare, figure.outline / COARSE_STEP, (0, 0, 0))
            is_front = figure.eye_m[0] > 0
            finish, colour = (Finish.HEADLAMP, (200, 235, 245)) if is_front else (Finish.TAIL_LAMP, (15, 20, 170))
            gain = strength * min(abs(figure.eye_m[0]) / figure.distance_m, 45 / figure.distance_m)
            for lamp in figure.pixels[figure.mesh.finishes == finish]:
                x, y = int(lamp[0, 0]), int(lamp[0, 1])
                on_canvas = 0 <= x < CANVAS_SIZE[0] and 0 <= y < CANVAS_SIZE[1]
                if on_canvas and self._scenery.distance_m[y, x] > figure.distance_m:
                    fill(glare, lamp / COARSE_STEP, [gain * level for level in colour], cv2.LINE_AA)
        return cv2.GaussianBlur(glare, (9, 9), 1.8)

    def _figure(self, vehicle: Vehicle, x_m: float, y_m: float, cos: float, sin: float) -> Figure:
        mesh = self._meshes.get(vehicle) or build_mesh(vehicle.model)
        origin_m, axes = np.array([x_m, y_m, 0]), np.array([(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)])
        eye_m = axes @ (self._camera.position_m - origin_m)
        points_m = mesh.quads_m.reshape(-1, 3) @ axes + origin_m
        pixels = self._camera.project_lengthwise(points_m, axes[0]).reshape(-1, 4, 2)
        distance_m = self._camera.distance_m(origin_m)
        return Figure(vehicle, mesh, origin_m, axes, eye_m, distance_m, pixels, convex_hull(pixels), bounds(pixels))

    def _paint_shadow(self, figure: Figure) -> None:
        top_m = figure.footprint_m(-0.15)
        top_m[:, 2] = 0.85 * figure.vehicle.model.height_m
        corners_m = np.concatenate([figure.footprint_m(0.16), self._weather.shadow_of(top_m)])
        outline = convex_hull(self._camera.project_lengthwise(corners_m, figure.axes[0]))
        rows, columns = area = window(bounds(outline))
        if self._canvas[area].size:
            mask = np.zeros(self._canvas[area].shape[:2], np.uint8)
            fill(mask, outline - (columns.start, rows.start), 1)
            cv2.copyTo(self._scenery.shaded[area], mask, self._canvas[area])

    def _paint_body(self, figure: Figure) -> None:
        area, mesh, pixels = window(figure.xyxy), figure.mesh, figure.pixels
        if not self._canvas[area].size:
            return
        first, second = pixels[:, 2] - pixels[:, 0], pixels[:, 3] - pixels[:, 1]  # the diagonals
        facing = first[:, 1] * second[:, 0] - first[:, 0] * second[:, 1] > 2 * MIN_FACE_AREA_PX
        order = mesh.order_from_behind
        faces = order[facing[order]] if figure.eye_m[0] < mesh.split_m else np.flatnonzero(facing)
        # OpenCV also fills the pixels that an edge only touches, so draw half a pixel inside the box.
        centre, size = (figure.xyxy[:2] + figure.xyxy[2:]) / 2, figure.xyxy[2:] - figure.xyxy[:2]
        quads = to_fixed_point((pixels[faces] - centre) * (1 - 1 / size) + centre)
        for quad, colour in zip(quads, self._shade(figure, faces, centre).tolist(), strict=True):
            cv2.fillConvexPoly(self._canvas, quad, colour, cv2.LINE_8, FRACTION_BITS)
        in_front = self._scenery.distance_m[area] < int(min(figure.distance_m, 255))
        cv2.copyTo(self._scenery.image[area], in_front.view(np.uint8), self._canvas[area])

    def _shade(self, figure: Figure, faces: Array, centre: Array) -> Array:
        weather, vehicle = self._weather, figure.vehicle
        normals, finishes = figure.mesh.normals[faces], figure.mesh.finishes[faces]
        column = min(max(int(centre[0]) // COARSE_STEP, 0), COARSE_SIZE[0] - 1)
        row = min(max(int(figure.xyxy[3]) // COARSE_STEP, 0), COARSE_SIZE[1] - 1)
        light = weather.light_on(normals @ figure.axes) * self._scenery.light[row, column]
        # Paint and glass mirror the sky, most where they face up and are seen at a grazing angle.
        grazing = 1 - normals @ (figure.eye_m / np.sqrt(figure.eye_m @ figure.eye_m))
        sheen = ((finishes == Finish.GLOSS) * (0.03 + 0.3 * grazing**2) * (0.3 + 0.7 * normals[:, 2]))[:, None]
        colours = figure.mesh.colours_bgr[faces] * light * (1 - sheen) + sheen * weather.sky_bgr
        if weather.lamps_on:
            colours[finishes == Finish.HEADLAMP] = (235, 250, 255)
            colours[finishes == Finish.TAIL_LAMP] = (40, 40, 195)
        if vehicle.acceleration_mps2 < -0.6 or vehicle.speed_mps < 0.3:
            colours[finishes == Finish.TAIL_LAMP] = (70, 75, 255)
        return weather.through_haze(colours, figure.distance_m)


def _back_to_front(figures: list[Figure]) -> list[Figure]:
    """Distance alone misorders a car beside a bus, so overlapping pairs are compared exactly."""
    figures = sorted(figures, key=lambda figure: -figure.distance_m)
    boxes = np.array([figure.xyxy for figure in figures]).reshape(-1, 4)
    reaches = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
    hidden_by: list[list[int]] = [[] for _ in figures]
    for far, near in np.argwhere(np.triu(reaches & reaches.T, 1)).tolist():
        front, back = (far, near) if _hides(figures[far], figures[near]) else (near, far)
        hidden_by[front].append(back)
    ordered: list[Figure] = []
    waiting = set(range(len(figures)))

    def place(index: int) -> None:
        if index in waiting:
            waiting.remove(index)
            for back in hidden_by[index]:
                place(back)
            ordered.append(figures[index])

    for index in range(len(figures)):
        place(index)
    return ordered


def _hides(far: Figure, near: Figure) -> bool:
    """Whether the vehicle with the farther centre is on the camera's side of a line between the two."""
    if far.distance_m - near.distance_m > (far.vehicle.model.length_m + near.vehicle.model.length_m) / 2:
        return False
    for own, other in ((far, near), (near, far)):
        corners_m = (other.footprint_m() - own.origin_m) @ own.axes.T
        for axis, size_m in ((1, own.vehicle.model.width_m), (0, own.vehicle.model.length_m)):
            side = np.sign(corners_m[0, axis])
            if (side * corners_m[:, axis]).min() > size_m / 2:
                other_is_in_front = side * own.eye_m[axis] > size_m / 2
                return bool(other_is_in_front == (other is far))
    return False
