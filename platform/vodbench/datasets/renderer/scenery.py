"""The still part of a scene, painted once: ground, roads, markings and props."""

from dataclasses import dataclass

import cv2
import numpy as np

from vodbench.datasets.renderer.camera import (
    CANVAS_SIZE,
    COARSE_SIZE,
    COARSE_STEP,
    FRACTION_BITS,
    NEAR_PLANE_M,
    PADDED_SIZE,
    SUPERSAMPLING,
    Array,
    Camera,
    at_height,
    to_fixed_point,
)
from vodbench.datasets.renderer.props import PAVEMENT_M, UP, Prop, Roadside
from vodbench.datasets.renderer.roads import Layout, Road
from vodbench.datasets.renderer.weather import Weather

OPEN_GROUND = 255  # in the distance map, where no prop stands
UNIT_GAIN = 128  # in 8-bit maps of gains


@dataclass(frozen=True, eq=False)
class Scenery:
    image: Array  # (H, W, 3) on the canvas
    shaded: Array  # (H, W, 3), the same with the ground in a vehicle's shadow
    distance_m: Array  # (H, W) uint8, to the prop at each pixel
    light: Array  # (h, w, 3) on the coarse grid: gains from street lamps and props' shadows


def paint_scenery(rng: np.random.Generator, layout: Layout, camera: Camera, weather: Weather) -> Scenery:
    props = sorted(Roadside(rng, layout, camera, weather).props(), key=lambda p: -camera.distance_m(p.foot_m))
    ground_m, distance_m = _coarse_ground(camera)
    light = _local_light(props, ground_m, camera, weather)
    clarity = np.exp(-distance_m / weather.visibility_m)[..., None]
    gain = cv2.resize(_to_bytes(UNIT_GAIN * light * weather.light_on(UP) * clarity), PADDED_SIZE)
    gain = cv2.multiply(gain, _grain(rng, camera, weather), scale=1 / UNIT_GAIN)
    image = cv2.multiply(_paint_ground(rng, layout, camera), cv2.resize(gain, CANVAS_SIZE), scale=1 / UNIT_GAIN)
    haze = cv2.resize(_to_bytes(weather.sky_bgr * (1 - clarity)), CANVAS_SIZE)
    shaded = cv2.addWeighted(image, 0.46 if weather.name == "sunny" else 0.58, haze, 1, 0)
    image = cv2.add(image, haze)

    distances = np.full(CANVAS_SIZE[::-1], OPEN_GROUND, np.uint8)
    for prop in props:
        quads_m, prop_distance_m = np.concatenate(prop.quads_m), camera.distance_m(prop.foot_m)
        _paint(image, camera, quads_m, weather.through_haze(np.concatenate(prop.colours_bgr), prop_distance_m))
        _paint(distances, camera, quads_m, np.full(3, min(prop_distance_m, OPEN_GROUND - 1)))
    cv2.copyTo(image, (distances < OPEN_GROUND).view(np.uint8), shaded)
    return Scenery(image, shaded, distances, cv2.GaussianBlur(light, (0, 0), 3))


def _to_bytes(levels: Array) -> Array:
    return np.asarray(np.clip(levels + 0.5, 0, 255), np.uint8)


def _paint(image: Array, camera: Camera, quads_m: Array, colours_bgr: Array) -> None:
    """Paints quads (N, 4, 3) on a map of the canvas at any resolution."""
    pixels, depth_m = camera.project(quads_m)
    in_view = (pixels.max(axis=1) > 0).all(axis=1) & (pixels.min(axis=1) < CANVAS_SIZE).all(axis=1)
    keep = in_view & (depth_m.min(axis=1) > NEAR_PLANE_M)
    corners = to_fixed_point(pixels[keep] * (image.shape[1] / CANVAS_SIZE[0]))
    colours = np.broadcast_to(colours_bgr, (len(keep), 3))[keep].tolist()
    for quad, colour in zip(corners, colours, strict=True):
        cv2.fillConvexPoly(image, quad, colour, cv2.LINE_8, FRACTION_BITS)


def _coarse_ground(camera: Camera) -> tuple[Array, Array]:
    """The ground point (h, w, 2) and its distance (h, w) at each coarse pixel; the sky is very far."""
    columns, rows = np.meshgrid(*((np.arange(size) + 0.5) * COARSE_STEP for size in COARSE_SIZE))
    rays = np.stack([columns, rows, np.ones_like(rows)], axis=-1) @ np.linalg.inv(camera.matrix).T
    offsets_m = rays[..., :2] * camera.position_m[2] / np.maximum(-rays[..., 2:], 1e-4)
    return offsets_m + camera.position_m[:2], np.linalg.norm(offsets_m, axis=-1)


def _local_light(props: list[Prop], ground_m: Array, camera: Camera, weather: Weather) -> Array:
    light = np.ones((*COARSE_SIZE[::-1], 3), np.float32)
    if weather.name == "night":
        for x_m, y_m in (prop.lamp_m for prop in props if prop.lamp_m is not None):
            pool = 1 / (1 + ((ground_m[..., 0] - x_m) ** 2 + (ground_m[..., 1] - y_m) ** 2) / 70) ** 2
            light += pool[..., None] * (1.2, 1.7, 1.9)
        return light
    shade = weather.ambient_bgr / weather.light_on(UP)
    quads_m = np.concatenate([batch for prop in props for batch in prop.quads_m])
    _paint(light, camera, weather.shadow_of(quads_m), shade)
    return cv2.GaussianBlur(light, (0, 0), 0.7 if weather.name == "sunny" else 3)


def _grain(rng: np.random.Generator, camera: Camera, weather: Weather) -> Array:
    """Stains, tyre wear and grit, as gains in perspective at the image's resolution."""
    texels, texel_m = 768, 0.08
    tile = np.full((texels, texels), UNIT_GAIN, np.float32)
    blotches = 9 if weather.name == "rainy" else 4.5
    for cells, levels in (((10, 14), blotches), ((8, 110), 4), ((70, 70), 3), ((384, 384), 3.5)):
        octave = levels * rng.standard_normal(cells, np.float32)
        tile += cv2.resize(octave, (texels, texels), interpolation=cv2.INTER_CUBIC)
    to_image = np.diag([1, 1, SUPERSAMPLING]) @ camera.ground_homography() @ np.diag([texel_m, texel_m, 1])
    grain = cv2.warpPerspective(_to_bytes(tile), to_image, PADDED_SIZE, borderMode=cv2.BORDER_WRAP)
    return cv2.cvtColor(grain, cv2.COLOR_GRAY2BGR)


def _strips(road: Road, starts_m: Array | float, length_m: float, left_m: Array | float, width_m: float) -> Array:
    """Rectangles (N, 4, 3) on the ground that follow a road."""
    stations_m = np.reshape(starts_m, (-1, 1)) + length_m * np.array([0, 0, 1, 1])
    offsets_m = np.reshape(left_m, (-1, 1)) + width_m * np.array([0, 1, 1, 0])
    return at_height(road.at(*np.broadcast_arrays(stations_m, offsets_m)), 0)


def _paint_ground(rng: np.random.Generator, layout: Layout, camera: Camera) -> Array:
    image = np.empty((*CANVAS_SIZE[::-1], 3), np.uint8)
    verge = np.array([(68, 112, 88), (100, 122, 132), (135, 138, 140)][rng.integers(3)])
    cv2.rectangle(image, (0, 0), CANVAS_SIZE, (verge * rng.uniform(0.85, 1.15)).tolist(), cv2.FILLED)
    asphalt = rng.uniform(85, 140) * rng.uniform(0.98, 1.02, 3)
    paving = rng.uniform(135, 175) * (1 - rng.random() * np.array([0.2, 0.12, 0]))
    # Layer by layer over all roads, so that a junction's asphalt covers the pavements that it cuts.
    for border_m, colour, spread in ((PAVEMENT_M, paving, 0.04), (0.5, paving * 1.25, 0.06), (0.25, asphalt, 0)):
        for road in layout.roads:
            reach_m = road.half_width_m + border_m
            slabs = _strips(road, road.stations_m[::3], 3, -reach_m, 2 * reach_m)
            _paint(image, camera, slabs, colour * rng.normal(1, spread, (len(slabs), 1)))
    if len(layout.roads) > 1:  # the corners are cut back to make room for turns
        edges_m = [(road, np.array([-1, 1]) * road.half_width_m) for road in layout.roads]
        mouths_m = [road.at(np.array(road.stop_lines_m)[:, None], edge_m) for road, edge_m in edges_m]
        rim_m = cv2.convexHull(np.reshape(mouths_m, (-1, 2)).astype(np.float32))[:, 0]
        fan_m = np.stack([rim_m, np.roll(rim_m, 1, axis=0), 0 * rim_m, 0 * rim_m], axis=1)
        _paint(image, camera, at_height(fan_m, 0), asphalt)
    for road in layout.roads:
        for _ in range(8):  # repairs
            length_m, width_m = rng.uniform((1, 0.6), (8, 2.8))
            left_m = rng.uniform(-road.half_width_m, road.half_width_m - width_m)
            repair = _strips(road, rng.uniform(-30, 70), length_m, left_m, width_m)
            _paint(image, camera, repair, asphalt * rng.uniform(0.8, 1.12))
        _paint_markings(image, rng, road, camera, verge)
    return image


def _paint_markings(image: Array, rng: np.random.Generator, road: Road, camera: Camera, verge: Array) -> None:
    near_m, far_m = road.stop_lines_m
    half_m, inner_m = road.half_width_m, road.median_m / 2

    def line(every_m: int, length_m: float, middle_m: float, width_m: float) -> Array:
        starts_m = np.r_[
            np.arange(near_m - length_m, road.stations_m[0], -every_m), far_m : road.stations_m[-1] : every_m
        ]
        return _strips(road, starts_m, length_m, middle_m - width_m / 2, width_m)

    period_m, dash_m = ((6, 2), (9, 3), (12, 5))[rng.integers(3)]
    marks = [_strips(road, near_m, 0.4, inner_m, half_m - inner_m)]
    marks.append(_strips(road, far_m - 0.4, 0.4, -half_m, half_m - inner_m))
    for start_m in (near_m + 2, far_m - 6):  # these coincide at a lone crossing
        marks.append(_strips(road, start_m, 4, np.arange(0.3 - half_m, half_m - 0.5, 1.0), 0.45))
    for side, tip_m in ((1, near_m - 5), (-1, far_m + 5)):
        marks.append(line(4, 4, side * (half_m - 0.1), 0.12))
        for lane in range(road.lanes):
            middle_m = side * road.lane_offset_m(lane)
            if lane:
                marks.append(line(period_m, dash_m, middle_m - side * road.lane_width_m / 2, 0.13))
            head = road.at(tip_m - side * np.array([0, 1.5, 1.5, 0]), middle_m + np.array([0, -0.35, 0.35, 0]))
            marks += [at_height(head[None], 0), _strips(road, tip_m - side, -side * 3, middle_m - 0.08, 0.16)]
    quads_m = np.concatenate(marks)
    _paint(image, camera, quads_m, rng.uniform(175, 225) * rng.uniform(0.9, 1.05, (len(quads_m), 1)))
    if road.median_m > 1:
        _paint(image, camera, line(4, 4, 0, road.median_m), np.full(3, 185))
        _paint(image, camera, line(4, 4, 0, road.median_m - 0.4), verge)
    else:
        for side in (-1, 1):
            _paint(image, camera, line(4, 4, side * 0.14, 0.11), np.array([70, 175, 205]))
