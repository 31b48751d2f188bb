"""Vehicle shapes, built from flat quads. In a vehicle's own frame x is forward, y left and z up."""

from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise

import numpy as np

from vodbench.datasets.renderer.camera import Array

# kind: share of the traffic, then the least and greatest length, width and height in metres
KINDS = {
    "car": (0.79, (3.7, 1.62, 1.36), (5.0, 1.92, 1.72)),
    "van": (0.11, (4.0, 1.65, 1.85), (5.7, 2.0, 2.35)),
    "bus": (0.055, (8.5, 2.4, 2.9), (12.0, 2.55, 3.3)),
    "others": (0.045, (5.6, 2.0, 2.6), (8.8, 2.45, 3.5)),
}
_CUMULATIVE_SHARES = np.cumsum([share for share, _, _ in KINDS.values()])
NEUTRAL_PAINTS_BGR = ((235, 235, 232), (225, 222, 220), (175, 172, 168), (110, 106, 104), (32, 28, 27))
BRIGHT_PAINTS_BGR = ((38, 34, 165), (135, 72, 35), (50, 185, 220), (95, 125, 45), (125, 160, 180), (40, 36, 85))
RUBBER_BGR = (20, 20, 21)

# The sides of a ring, anticlockwise from above; the odd ones are its bevelled corners.
FRONT, LEFT, REAR, RIGHT = 0, 2, 4, 6


class Finish(IntEnum):
    MATT = 0
    GLOSS = 1
    HEADLAMP = 2
    TAIL_LAMP = 3


@dataclass(frozen=True, slots=True)
class Model:
    kind: str  # a UA-DETRAC vehicle type
    length_m: float
    width_m: float
    height_m: float
    seed: int  # of the details, which are only built for vehicles that come into view


@dataclass(frozen=True, eq=False)
class Mesh:
    """Quads, anticlockwise from outside. Painting those that face the camera in order is exact."""

    quads_m: Array  # (F, 4, 3)
    normals: Array  # (F, 3)
    colours_bgr: Array  # (F, 3)
    finishes: Array  # (F,)
    split_m: float  # the x that parts a truck's cab from its load
    order_from_behind: Array  # (F,), the order for a camera behind that plane


def random_model(rng: np.random.Generator) -> Model:
    kind = list(KINDS)[np.searchsorted(_CUMULATIVE_SHARES[:-1], rng.random())]
    _, least, greatest = KINDS[kind]
    length_m, width_m, height_m = map(rng.uniform, least, greatest)
    return Model(kind, float(length_m), float(width_m), float(height_m), int(rng.integers(1 << 62)))


def build_mesh(model: Model) -> Mesh:
    return _Coachwork(model).build()


class _Coachwork:
    """Stacks convex solids from the ground up and lays details on their faces."""

    def __init__(self, model: Model) -> None:
        self.model, self.rng = model, np.random.default_rng(model.seed)
        self.faces: list[tuple[Array, Array, Finish]] = []
        self.nose_m = model.length_m / 2
        self.paint = self.pick_paint(0.65 if model.kind == "car" else 0.55)
        self.accent = self.pick_paint(0.2)
        self.glass = np.array([46, 40, 32]) * self.rng.uniform(0.5, 1.7)

    def build(self) -> Mesh:
        axles_m = self.nose_m * np.array([-self.rng.uniform(0.54, 0.62), self.rng.uniform(0.6, 0.66)])
        radius_m = 0.33 if self.model.length_m < 5.6 else 0.47
        for x_m in axles_m:
            self.solid([(z, x_m - 0.22, x_m + 0.22, 0.03) for z in (0, 0.5)], 0, RUBBER_BGR, Finish.MATT)
        load_start = cab_start = len(self.faces)
        split_m = self.nose_m - 1.8
        if self.model.kind == "others":
            self.load(split_m - 0.1)
            cab_start = len(self.faces)
            self.box_body(split_m, min(self.model.height_m - 0.2, 2.6), windows=1)
        elif self.model.kind == "bus":
            self.box_body(-self.nose_m, self.model.height_m - 0.2, windows=int(self.rng.integers(5, 9)))
        else:
            self.car_body()
        wheel_start = len(self.faces)
        self.wheels(axles_m, radius_m)
        quads_m, colours_bgr, finishes = (np.array(column) for column in zip(*self.faces, strict=True))
        normals = np.cross(quads_m[:, 2] - quads_m[:, 0], quads_m[:, 3] - quads_m[:, 1])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
        order = np.r_[:load_start, cab_start:wheel_start, load_start:cab_start, wheel_start : len(quads_m)]
        return Mesh(quads_m, normals, colours_bgr, finishes, split_m, order)

    def pick_paint(self, neutral_share: float) -> Array:
        paints = NEUTRAL_PAINTS_BGR if self.rng.random() < neutral_share else BRIGHT_PAINTS_BGR
        paint = np.array(paints[self.rng.integers(len(paints))])
        return np.asarray(paint * self.rng.uniform(0.8, 1.05) * self.rng.uniform(0.96, 1.04, 3))

    def solid(
        self,
        rings: list[tuple[float, float, float, float]],
        bevel_m: float,
        colour: Array | tuple[int, int, int],
        finish: Finish = Finish.GLOSS,
    ) -> tuple[Array, Array]:
        """Lofts rings of (z, rear x, front x, inset from the flanks); gives walls (R-1, 8, 4, 3) and lid."""
        loops = []
        for z, rear, front, inset in rings:
            y = self.model.width_m / 2 - inset
            xs = (front, front, front - bevel_m, rear + bevel_m, rear, rear, rear + bevel_m, front - bevel_m)
            ys = (bevel_m - y, y - bevel_m, y, y, y - bevel_m, bevel_m - y, -y, -y)
            loops.append((xs, ys, (z,) * 8))
        points = np.array(loops).transpose(0, 2, 1)  # (R, 8, 3)
        following = np.roll(points, -1, axis=1)
        walls = np.stack([points[:-1], following[:-1], following[1:], points[1:]], axis=2)
        lid = points[-1][[[0, 1, 2, 7], [7, 2, 3, 6], [6, 3, 4, 5]]]
        self.faces += [(quad, np.asarray(colour), finish) for quad in (*walls.reshape(-1, 4, 3), *lid)]
        return walls, lid[1]

    def patch(
        self,
        quad: Array,
        across: tuple[float, float],
        up: tuple[float, float],
        colour: Array | tuple[int, int, int],
        finish: Finish = Finish.GLOSS,
    ) -> None:
        """Colours part of a face; the spans are shares of its sides."""
        (u0, u1), (v0, v1) = across, up
        corners = ((u0, v0), (u1, v0), (u1, v1), (u0, v1))
        weights = np.array([((1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v) for u, v in corners])
        self.faces.append((weights @ quad, np.asarray(colour), finish))

    def lamps(self, wall: Array, up: tuple[float, float], finish: Finish) -> None:
        """A pair of lamps, a number plate and, at the front, a grille."""
        reach = self.rng.uniform(0.14, 0.26)
        is_front = finish == Finish.HEADLAMP
        for across in ((0, reach), (1 - reach, 1)):
            self.patch(wall, across, up, (225, 228, 225) if is_front else (28, 24, 150), finish)
        if is_front:
            self.patch(wall, (reach + 0.05, 0.95 - reach), up, RUBBER_BGR, Finish.MATT)
        self.patch(wall, (0.05, 0.95), (0, up[0] * 0.3), self.paint * 0.3, Finish.MATT)
        plate = ((170, 85, 30), (220, 220, 220), (40, 190, 220))[self.model.seed % 3]
        self.patch(wall, (0.37, 0.63), (up[0] * 0.35, up[0] * 0.8), plate, Finish.MATT)

    def glaze(self, walls: Array, up: tuple[float, float], windows: int, has_rear: bool = True) -> None:
        for side in (FRONT, REAR) if has_rear else (FRONT,):
            self.patch(walls[side], (0.01, 0.99), up, self.glass)
            self.patch(walls[side], (0.02, 0.98), (up[1] - 0.25 * (up[1] - up[0]), up[1]), self.glass * 1.5)
        for across in ((0.16, 0.36), (0.64, 0.84)):  # the seats, seen through the windscreen
            self.patch(walls[FRONT], across, (up[0] + 0.06, up[0] + 0.36), self.glass * 0.45)
        edges = np.linspace(0.02, 0.98, windows + 1)
        for side in (LEFT, RIGHT):
            for start, end in pairwise(edges):
                self.patch(walls[side], (start + 0.05 / windows, end - 0.05 / windows), up, self.glass * 0.8)

    def car_body(self) -> None:
        """A saloon, a hatchback or a van: they differ in where the cabin begins and ends."""
        rng, nose, height = self.rng, self.nose_m, self.model.height_m
        is_van = self.model.kind == "van"
        belt = height * (0.53 if is_van else rng.uniform(0.6, 0.66))
        rings = [(0.2, 0.05 - nose, nose - 0.05, 0.02), (belt - 0.16, -nose, nose, 0.0)]
        walls, deck = self.solid([*rings, (belt, 0.1 - nose, nose - 0.32, 0.08)], 0.2, self.paint)
        self.lamps(walls[0, FRONT], (0.62, 0.98), Finish.HEADLAMP)
        self.lamps(walls[0, REAR], (0.66, 1.0), Finish.TAIL_LAMP)
        has_stripe = rng.random() < 0.25
        for side in (LEFT, RIGHT):
            self.patch(walls[0, side], (0, 1), (0, 0.16), self.paint * 0.45)
            self.patch(walls[0, side], (0, 1), (0.5, 0.85 if has_stripe else 0.56), self.accent * 0.8)
            for seam in (0.3, 0.5, 0.7):
                self.patch(walls[0, side], (seam, seam + 0.005), (0.16, 1), self.paint * 0.6)
        self.patch(deck, (0.25, 0.75), (0, 0.2), self.paint * rng.uniform(0.85, 1.1))
        has_boot = not is_van and rng.random() < 0.55
        rear = -nose + (rng.uniform(0.5, 0.75) if has_boot else 0.12)
        front = nose - (rng.uniform(0.4, 0.8) if is_van else rng.uniform(0.95, 1.3))
        rear_rake = 0.62 if has_boot else rng.uniform(0.12, 0.4)
        rake = rng.uniform(0.55, 0.8)
        eaves = (height - 0.06, rear + rear_rake, front - rake, 0.22)
        crown = (height, rear + rear_rake + 0.2, front - rake - 0.22, 0.34)
        walls, roof = self.solid([(belt, rear, front, 0.09), eaves, crown], 0.09, self.paint)
        self.glaze(walls[0], (0.06, 0.8 if is_van else 0.96), 2 if has_boot else 3)
        if is_van:
            for rib in (0.2, 0.47, 0.74):
                self.patch(roof, (rib, rib + 0.06), (0.06, 0.94), self.paint * 0.8)
        elif rng.random() < 0.4:
            self.patch(roof, (0.15, 0.85), (0.08, 0.45), self.glass)

    def box_body(self, rear: float, height: float, windows: int) -> None:
        """A bus, or the cab of a truck."""
        nose, is_bus = self.nose_m, self.model.kind == "bus"
        rings = [(0.3, rear, nose, 0.0), (1.35, rear, nose, 0.0), (height - 0.14, rear, nose - 0.2, 0.05)]
        walls, roof = self.solid([*rings, (height, rear + 0.1, nose - 0.4, 0.22)], 0.12, self.paint)
        stripe = self.rng.uniform(0.3, 0.75)
        for wall in walls[0]:
            self.patch(wall, (0, 1), (stripe, 0.92), self.accent if is_bus else self.paint * 0.85)
        self.lamps(walls[0, FRONT], (0.34, 0.54), Finish.HEADLAMP)
        self.glaze(walls[1], (0.05, 0.8), windows, has_rear=is_bus)
        if is_bus:
            self.lamps(walls[0, REAR], (0.45, 0.7), Finish.TAIL_LAMP)
            self.patch(walls[1, FRONT], (0.2, 0.8), (0.85, 0.97), (30, 110, 200))  # the route display
            for hatch in (0.08, 0.82):
                self.patch(roof, (0.3, 0.7), (hatch, hatch + 0.08), self.paint * 0.6)
            x = self.rng.uniform(-1.2, 1.2)
            self.solid([(z, x - 1.2, x + 1.2, 0.45) for z in (height, height + 0.2)], 0.2, (195, 195, 195))

    def load(self, front: float) -> None:
        """A truck's chassis, under a box or a low open bed."""
        rear, colour = -self.nose_m, self.pick_paint(0.5)
        walls, _ = self.solid([(z, rear, front + 0.1, 0.05) for z in (0.4, 1.0)], 0, (45, 45, 48), Finish.MATT)
        self.lamps(walls[0, REAR], (0.5, 0.85), Finish.TAIL_LAMP)
        is_open = self.rng.random() < 0.35
        top = 1.8 if is_open else self.model.height_m
        walls, lid = self.solid([(z, rear, front, 0.0) for z in (1.0, top)], 0, colour, Finish.MATT)
        self.patch(lid, (0.06, 0.94), (0.03, 0.97), colour * (0.4 if is_open else 0.92), Finish.MATT)
        for side in (LEFT, REAR, RIGHT):
            for rib in np.linspace(0.02, 0.96, 3 if side == REAR else 6):
                self.patch(walls[0, side], (rib, rib + 0.02), (0, 1), colour * 0.7, Finish.MATT)
            self.patch(walls[0, side], (0.15, self.rng.uniform(0.4, 0.85)), (0.4, 0.7), self.accent)

    def wheels(self, axles_m: Array, radius_m: float) -> None:
        angles = np.pi / 4 * (np.array([[0, 1, 2, 3], [7, 0, 3, 4], [4, 5, 6, 7]]) + 0.5)  # an octagon
        hub = np.full(3, self.rng.uniform(80, 190))
        for side in (-1, 1):
            disc = np.stack([-side * np.cos(angles), 0 * angles, np.sin(angles)], axis=-1)
            for x_m in axles_m:
                centre = (x_m, side * self.model.width_m / 2, radius_m)
                for size, colour in ((1.08, np.array(RUBBER_BGR)), (0.6, hub)):
                    self.faces += [(quad, colour, Finish.MATT) for quad in centre + disc * size * radius_m]
