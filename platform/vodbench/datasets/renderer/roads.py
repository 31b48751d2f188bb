"""Road layouts, and the routes that vehicles take through them. Traffic keeps right."""

import math
from dataclasses import dataclass, field

import numpy as np

from vodbench.datasets.renderer.camera import Array

ROAD_KINDS = ("junction", "straight", "curved")
REACH_M = 260  # beyond the labelled range, so that vehicles are created and removed unlabelled

Lane = tuple[int, int]  # the approach, and the lane's place counted from the middle of the road


@dataclass(frozen=True, eq=False)
class Road:
    """A two-way road. A station is a distance along it from the world's origin."""

    stations_m: Array  # (S,), one metre apart
    centre_m: Array  # (S, 2)
    right: Array  # (S, 2), unit normals
    lanes: int  # each way
    lane_width_m: float
    median_m: float
    stop_lines_m: tuple[int, int]  # stations, for outbound and inbound traffic

    @property
    def half_width_m(self) -> float:
        return self.median_m / 2 + self.lanes * self.lane_width_m

    def at(self, station_m: Array | float, offset_m: Array | float) -> Array:
        """Ground points (..., 2), `offset_m` to the right of the centre line."""
        x, y, right_x, right_y = (
            np.interp(station_m, self.stations_m, column) for column in (*self.centre_m.T, *self.right.T)
        )
        return np.stack([x + offset_m * right_x, y + offset_m * right_y], axis=-1)

    def lane_offset_m(self, lane: int) -> float:
        return self.median_m / 2 + (lane + 0.5) * self.lane_width_m


@dataclass(eq=False)
class Route:
    points_m: list[list[float]]  # one station apart
    entry: Lane
    exit: Lane
    stop_m: int  # distance along the route to its stop line
    clear_m: int  # and to the far side of the junction or crossing
    turns: bool = False
    neighbours: list["Route"] = field(default_factory=list)  # open to a lane change

    def at(self, distance_m: float) -> tuple[float, float]:
        index = min(max(int(distance_m), 0), len(self.points_m) - 2)
        (x0, y0), (x1, y1) = self.points_m[index], self.points_m[index + 1]
        return x0 + (x1 - x0) * (distance_m - index), y0 + (y1 - y0) * (distance_m - index)


@dataclass(frozen=True, eq=False)
class Layout:
    roads: list[Road]  # the main road first
    routes: list[Route]
    phases: list[tuple[tuple[int, ...], float]]  # the approaches that have green, and for how many seconds


def random_layout(rng: np.random.Generator, kind: str) -> Layout:
    lanes, cross_lanes = int(rng.integers(2, 4 if kind == "junction" else 5)), int(rng.integers(1, 3))
    lane_width_m, median_m = rng.uniform(3.2, 3.7), float(rng.choice([0.4, 0.4, 1.2, 2.4]))

    def road(start_m: int, headings: Array, lanes: int, median_m: float, stops_m: tuple[int, int]) -> Road:
        centre_m = np.cumsum(np.column_stack([np.sin(headings), np.cos(headings)]), axis=0)
        right = np.column_stack([np.cos(headings), -np.sin(headings)])
        stations_m = np.arange(start_m, REACH_M)
        return Road(stations_m, centre_m - centre_m[-start_m], right, lanes, lane_width_m, median_m, stops_m)

    start_m = -90
    curvature = rng.choice([-1, 1]) / rng.uniform(60, 170) if kind == "curved" else rng.normal(0, 0.0006)
    headings = curvature * np.clip(np.arange(start_m, REACH_M) + 10, 0, rng.uniform(50, 80))
    if kind != "junction":
        crossing_m = int(rng.uniform(-25, 45))
        main = road(start_m, headings, lanes, median_m, (crossing_m - 4, crossing_m + 4))
        phases = [((0, 1), rng.uniform(14, 30)), ((), rng.uniform(8, 14))]
        return Layout([main], _through_routes(main, 0) + _through_routes(main, 1), phases)

    skew = rng.uniform(-0.35, 0.35)
    widths_m = (lanes * lane_width_m + median_m / 2, cross_lanes * lane_width_m + 0.2)
    # Each stop line stands back from the other road, far enough for a bus to turn.
    main_m, cross_m = (
        math.ceil(other / math.cos(skew) + own * abs(math.tan(skew)) + 7) for own, other in (widths_m, widths_m[::-1])
    )
    main = road(start_m, headings, lanes, median_m, (-main_m, main_m))
    cross = road(-REACH_M, np.full(2 * REACH_M, np.pi / 2 + skew), cross_lanes, 0.4, (-cross_m, cross_m))
    through = [_through_routes(way, approach) for approach, way in enumerate((main, main, cross, cross))]
    # Only the side road turns left, one approach at a time, so routes with green never cross.
    rights = [_turn(through[a][-1], through[b][-1]) for a, b in ((0, 2), (1, 3), (2, 1), (3, 0))]
    lefts = [_turn(through[a][0], through[b][0]) for a, b in ((2, 0), (3, 1))]
    routes = [route for approach in through for route in approach] + rights + lefts
    return Layout([main, cross], routes, [((0, 1), rng.uniform(14, 22)), ((2,), 7.0), ((3,), 7.0)])


def _through_routes(road: Road, approach: int) -> list[Route]:
    """One route a lane: outbound on even approaches, inbound on odd ones."""
    sign = -1 if approach % 2 else 1
    stations_m = road.stations_m[::sign]
    stop_m, clear_m = sorted(abs(line_m - int(stations_m[0])) for line_m in road.stop_lines_m)
    routes = []
    for lane in range(road.lanes):
        points_m = road.at(stations_m, sign * road.lane_offset_m(lane)).tolist()
        routes.append(Route(points_m, (approach, lane), (approach, lane), stop_m, clear_m))
    for route in routes:
        route.neighbours = [other for other in routes if abs(other.entry[1] - route.entry[1]) == 1]
    return routes


def _turn(source: Route, target: Route) -> Route:
    """Joins two through routes with a Bezier curve whose control point is where they cross."""
    before, start = np.array(source.points_m[source.stop_m - 1 : source.stop_m + 1])
    end, after = np.array(target.points_m[target.clear_m : target.clear_m + 2])
    reach_m = np.linalg.solve(np.column_stack([start - before, after - end]), end - start)[0]
    t = np.linspace(0, 1, 50)[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * (start + reach_m * (start - before)) + t**2 * end
    arc_m = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    steps_m = np.linspace(0, arc_m[-1], round(arc_m[-1]), endpoint=False)
    bend = np.column_stack([np.interp(steps_m, arc_m, column) for column in curve.T]).tolist()
    points_m = source.points_m[: source.stop_m] + bend + target.points_m[target.clear_m :]
    return Route(points_m, source.entry, target.exit, source.stop_m, source.stop_m + len(bend), turns=True)
