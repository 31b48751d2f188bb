"""Unlabelled things that stand by the road: buildings, trees, lamps, signs, bins and people."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from vodbench.datasets.renderer.camera import Array, Camera, at_height, bounds
from vodbench.datasets.renderer.roads import Layout, Road
from vodbench.datasets.renderer.weather import Weather

PAVEMENT_M = 4.0
STEEL_BGR = np.array([150, 148, 145])
SIGNS_BGR = np.array([(150, 80, 25), (70, 115, 25), (45, 45, 175), (50, 180, 215), (215, 215, 215)])
UP = np.array([0.0, 0.0, 1.0])


@dataclass(eq=False)
class Prop:
    foot_m: Array  # (2,)
    quads_m: list[Array] = field(default_factory=list)  # batches (N, 4, 3), in painting order
    colours_bgr: list[Array] = field(default_factory=list)  # batches (N, 3), already lit
    lamp_m: Array | None = None  # (2,), the spot that a street lamp lights

    def add(self, quads_m: Array, colours_bgr: Array) -> None:
        quads_m = quads_m.reshape(-1, 4, 3)
        self.quads_m.append(quads_m)
        self.colours_bgr.append(np.broadcast_to(colours_bgr, (len(quads_m), 3)))


def _panels(origin_m: Array, along: Array, left: Array | float, low: Array | float, size_m: Array) -> Array:
    """Upright rectangles (N, 4, 3) of one size, in the plane through `origin_m` that runs `along`."""
    across = np.reshape(left, (-1, 1, 1)) + size_m[0] * np.array([[0], [1], [1], [0]])
    heights = np.reshape(low, (-1, 1, 1)) + size_m[1] * np.array([[0], [0], [1], [1]])
    return np.asarray(np.append(origin_m, 0) + across * np.append(along, 0) + heights * UP)


class Roadside:
    """Places props where the camera sees them and they leave most of the main road in view."""

    def __init__(self, rng: np.random.Generator, layout: Layout, camera: Camera, weather: Weather) -> None:
        self.rng, self.layout, self.camera, self.weather = rng, layout, camera, weather
        self.light = weather.ambient_bgr + 0.5 * weather.direct_bgr
        self.across_view = camera.matrix[2, [1, 0]] * (1, -1) / np.hypot(*camera.matrix[2, :2])
        watched_m = layout.roads[0].at(np.arange(-20, 70, 3)[:, None], np.array([-5, 0, 5])).reshape(-1, 2)
        self.watched_px = camera.project(at_height(watched_m, 0))[0]
        self.watched_distance_m = np.linalg.norm(watched_m - camera.position_m[:2], axis=1)

    def props(self) -> list[Prop]:
        rng, main = self.rng, self.layout.roads[0]
        bulky, slim = [], []
        for road in self.layout.roads:
            sites = self.sites(road, rng.uniform(20, 34), PAVEMENT_M + rng.uniform(11, 18), 16)
            bulky += [self.building(*site) for site in sites]
            bulky += [self.tree(foot) for foot, _ in self.sites(road, rng.uniform(9, 26), 3.2, 5)]
            slim += [self.street_lamp(*site) for site in self.sites(road, rng.uniform(24, 36), 0.6, 1)]
            slim += [self.sign(foot) for foot, _ in self.sites(road, 45, 0.9, 1)]
            slim += [self.person(foot) for foot, _ in self.sites(road, 13, 1.9, 1)]
            slim += [self.cabinet(*site) for site in self.sites(road, 35, 2.7, 2)]
        if rng.random() < 0.6:
            slim.append(self.gantry(main, main.stop_lines_m[1] + rng.uniform(2, 30)))
        return slim + [prop for prop in bulky if self.hidden_share(prop) < 0.1]

    def sites(self, road: Road, every_m: float, setback_m: float, room_m: float) -> Iterator[tuple[Array, Array]]:
        """Spots behind both kerbs and clear of other roads, each with the direction to its road."""
        for side in (-1, 1):
            stations_m = np.arange(road.stations_m[0], road.stations_m[-1], every_m)
            stations_m = stations_m + self.rng.uniform(0, 0.4 * every_m, len(stations_m))
            feet_m = road.at(stations_m, side * (road.half_width_m + setback_m))
            inwards = road.at(stations_m, side * (road.half_width_m + setback_m - 1)) - feet_m
            offsets_m = feet_m - self.camera.position_m[:2]
            depth_m = self.camera.project(at_height(feet_m, 0))[1]
            keep = (depth_m > 14 + room_m) & (np.abs(offsets_m @ self.across_view) < 0.65 * depth_m + room_m)
            for other in self.layout.roads:
                if other is not road:
                    gaps_m = np.linalg.norm(feet_m[:, None] - other.centre_m[::2], axis=2).min(axis=1)
                    keep &= gaps_m > other.half_width_m + 4 + room_m
            yield from zip(feet_m[keep], inwards[keep], strict=True)

    def hidden_share(self, prop: Prop) -> float:
        box = bounds(self.camera.project(np.concatenate(prop.quads_m))[0])
        covered = ((self.watched_px > box[:2]) & (self.watched_px < box[2:])).all(axis=1)
        return float(np.mean(covered & (self.watched_distance_m > self.camera.distance_m(prop.foot_m))))

    def upright(self, prop: Prop, left: float, low: float, size_m: tuple[float, float], bgr: Array) -> None:
        """Adds a rectangle that faces the camera."""
        prop.add(_panels(prop.foot_m, self.across_view, left, low, np.array(size_m)), bgr * self.light)

    def block(self, prop: Prop, inward: Array, size_m: Array, bgr: Array) -> list[tuple[Array, Array, float]]:
        """Adds a cuboid; returns the corner, direction and length of each wall in view."""
        axes = np.array([inward, (-inward[1], inward[0])]) * size_m[:2, None] / 2
        corners = prop.foot_m + np.array([(1, -1), (1, 1), (-1, 1), (-1, -1)]) @ axes
        prop.add(at_height(corners, size_m[2]), 0.8 * bgr * self.weather.light_on(UP))
        walls = []
        for corner, edge in zip(corners, np.roll(corners, -1, axis=0) - corners, strict=True):
            length_m = float(np.hypot(*edge))
            normal = np.array([edge[1], -edge[0], 0]) / length_m
            if normal[:2] @ (self.camera.position_m[:2] - corner) > 0:
                light = self.weather.light_on(normal) * (1 + 0.12 * normal[0])
                prop.add(_panels(corner, edge / length_m, 0, 0, np.array([length_m, size_m[2]])), bgr * light)
                walls.append((corner, edge / length_m, length_m))
        return walls

    def building(self, foot_m: Array, inward: Array) -> Prop:
        rng, prop = self.rng, Prop(foot_m)
        size_m = rng.uniform((12, 14, 4), (20, 26, 20))
        wall_bgr = rng.uniform(130, 225) * (1 - rng.random() ** 2 * np.array([0.45, 0.3, 0]))
        bay_m = rng.uniform(2.4, 3.8)
        pane_m = np.array([bay_m * rng.uniform(0.45, 0.85), rng.uniform(1.2, 2.0)])
        for corner, along, length_m in self.block(prop, inward, size_m, wall_bgr):
            left, low = np.meshgrid(np.arange(0.8, length_m - bay_m, bay_m), np.arange(0.7, size_m[2] - 2, 3.2))
            panes_bgr = rng.uniform(0.5, 1.6, (left.size, 1)) * (75, 62, 50) * self.light
            if self.weather.name == "night":
                panes_bgr[rng.random(left.size) < 0.3] = (115, 170, 195)
            prop.add(_panels(corner, along, left, low, pane_m), panes_bgr)
            board = _panels(corner, along, rng.uniform(0, length_m - 7), 2.9, rng.uniform((3, 0.6), (7, 1)))
            prop.add(board, rng.choice(SIGNS_BGR) * np.maximum(self.light, 0.6))
        return prop

    def tree(self, foot_m: Array) -> Prop:
        rng, prop = self.rng, Prop(foot_m)
        radius_m = rng.uniform(1.5, 2.9)
        centre_m = np.append(foot_m, radius_m + rng.uniform(1.8, 3))
        self.upright(prop, -0.14, 0, (0.28, centre_m[2]), np.array([48, 60, 74]))
        distance_m = self.camera.distance_m(foot_m)
        leaves = int(np.clip(22000 / distance_m, 70, 600))  # distant crowns need fewer, larger clumps
        directions = rng.normal(size=(leaves, 3))
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        spots = directions * rng.uniform(0.45, 1, (leaves, 1))
        spots = spots[np.argsort(-spots @ self.camera.matrix[2])]
        spots += 0.14 * np.sin(5 * np.roll(spots, 1, axis=1) + rng.uniform(0, 6, 3))
        angles = rng.uniform(0, 6, (leaves, 1, 1)) + np.pi / 2 * np.arange(4)[:, None]
        clumps = (np.cos(angles) * np.append(self.across_view, 0) + np.sin(angles) * UP) * 2.9 / leaves**0.5
        green = rng.uniform((40, 85, 50), (62, 120, 95)) * rng.uniform(0.65, 1.25, (leaves, 1))
        light = self.weather.light_on(spots) * (1 + 0.3 * spots[:, 2:])
        prop.add(centre_m + radius_m * (spots[:, None] + clumps), green * light)
        return prop

    def street_lamp(self, foot_m: Array, inward: Array) -> Prop:
        prop = Prop(foot_m, lamp_m=foot_m + 4 * inward)
        self.upright(prop, -0.09, 0, (0.18, 8.5), STEEL_BGR)
        prop.add(_panels(foot_m, inward, 0, 8.4, np.array([2.4, 0.1])), STEEL_BGR * self.light)
        head_bgr = np.array([190, 240, 255]) if self.weather.name == "night" else STEEL_BGR * self.light
        prop.add(_panels(foot_m, inward, 1.8, 8.25, np.array([0.8, 0.2])), head_bgr)
        return prop

    def sign(self, foot_m: Array) -> Prop:
        prop, (width_m, height_m) = Prop(foot_m), self.rng.uniform((0.6, 0.6), (1.8, 1.3))
        self.upright(prop, -0.05, 0, (0.1, 2.4), STEEL_BGR)
        self.upright(prop, -width_m / 2, 2.3, (width_m, height_m), self.rng.choice(SIGNS_BGR))
        self.upright(prop, -width_m / 3, 2.3 + height_m * 0.4, (width_m / 1.5, height_m / 5), SIGNS_BGR[-1])
        return prop

    def person(self, foot_m: Array) -> Prop:
        prop = Prop(foot_m + self.rng.uniform(-0.8, 0.8, 2))
        trousers, coat = self.rng.uniform(25, 80, 3), self.rng.uniform(30, 170) + self.rng.uniform(0, 60, 3)
        for left_m in (-0.19, 0.04):
            self.upright(prop, left_m, 0, (0.15, 0.85), trousers)
        self.upright(prop, -0.24, 0.8, (0.48, 0.62), coat)
        self.upright(prop, -0.09, 1.42, (0.18, 0.18), np.array([115, 140, 180]))
        self.upright(prop, -0.1, 1.58, (0.2, 0.1), trousers / 2)
        return prop

    def cabinet(self, foot_m: Array, inward: Array) -> Prop:
        """Anything from a bin to a kiosk: boxes that are not vehicles."""
        prop, size_m = Prop(foot_m), self.rng.uniform((0.5, 0.5, 0.9), (1.3, 2.4, 1.8))
        self.block(prop, inward, size_m, (self.rng.choice(SIGNS_BGR) + STEEL_BGR) / 2)
        return prop

    def gantry(self, road: Road, station_m: float) -> Prop:
        rng, span_m = self.rng, 2 * road.half_width_m + 1.6
        start_m, end_m = road.at(station_m, np.array([-span_m, span_m]) / 2)
        prop, along, steel = Prop((start_m + end_m) / 2), (end_m - start_m) / span_m, STEEL_BGR * self.light
        prop.add(_panels(start_m, along, np.array([0, span_m - 0.3]), 0, np.array([0.3, 6.2])), steel)
        prop.add(_panels(start_m, along, 0, np.array([5.4, 6.1]), np.array([span_m, 0.13])), steel)
        for left_m in rng.uniform(1, span_m - 4, 2):
            board_bgr, text_bgr = SIGNS_BGR[[int(rng.integers(2)), -1]] * self.light
            prop.add(_panels(start_m, along, left_m, 5.0, np.array([3.0, 1.6])), board_bgr)
            left, low = np.meshgrid(left_m + np.arange(0.3, 2.6, 0.5), (5.3, 5.95))
            prop.add(_panels(start_m, along, left, low, np.array([0.34, 0.34]))[rng.random(10) < 0.8], text_bgr)
        return prop
