"""Traffic: car-following by the intelligent driver model, signals and lane changes."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import count, pairwise

import numpy as np

from vodbench.datasets.renderer.roads import Lane, Layout, Route
from vodbench.datasets.renderer.vehicles import Model, random_model

WARM_UP_STEP_S = 0.5
LANE_CHANGE_M = 24.0
LANE_CHANGES_PER_S = 0.06  # attempts, for each vehicle
COMFORTABLE_BRAKING_MPS2 = 2.2
TURNING_SPEED_MPS = 5.0


@dataclass(eq=False, slots=True)
class Vehicle:
    serial: int
    model: Model
    route: Route
    distance_m: float  # of its centre, along the route
    speed_mps: float
    cruise_mps: float
    power_mps2: float
    standing_gap_m: float
    drift_m: float  # from the middle of the lane
    acceleration_mps2: float = 0.0
    leaving: Route | None = None  # the old lane, during a lane change
    change_start_m: float = 0.0

    def pose(self) -> tuple[float, float, float, float]:
        """The centre's x and y and the heading's cosine and sine, with both axles on the path."""
        half_base_m = 0.3 * self.model.length_m
        x0, y0 = self._path(self.distance_m - half_base_m)
        x1, y1 = self._path(self.distance_m + half_base_m)
        base_m = math.hypot(x1 - x0, y1 - y0)
        cos, sin = (x1 - x0) / base_m, (y1 - y0) / base_m
        drift_m = self.drift_m * math.cos(self.distance_m / 25 + self.serial)
        return (x0 + x1) / 2 - drift_m * sin, (y0 + y1) / 2 + drift_m * cos, cos, sin

    def _path(self, distance_m: float) -> tuple[float, float]:
        x, y = self.route.at(distance_m)
        if self.leaving is None:
            return x, y
        old_x, old_y = self.leaving.at(distance_m)
        progress = min(max((distance_m - self.change_start_m) / LANE_CHANGE_M, 0), 1)
        share = progress**2 * (3 - 2 * progress)
        return old_x + share * (x - old_x), old_y + share * (y - old_y)


class Traffic:
    """Every vehicle on a layout, already in full flow when built."""

    def __init__(self, rng: np.random.Generator, layout: Layout) -> None:
        self._rng, self._phases = rng, layout.phases
        self._serials = count()
        self._cruise_mps = rng.uniform(5.5, 11.5)
        self._spacing_m = rng.uniform(9.5, 15.0) * layout.roads[0].lanes + 12
        self._phase = int(rng.integers(len(self._phases)))
        self._green_left_s = rng.uniform(0, self._phases[self._phase][1])
        self._routes: dict[Lane, list[Route]] = defaultdict(list)
        for route in layout.routes:
            self._routes[route.entry].append(route)
        self.vehicles: list[Vehicle] = []
        self._next_arrival_s = {lane: self._gap_m(lane) / self._cruise_mps for lane in self._routes}
        for lane, (through, *_) in self._routes.items():
            distance_m = self._gap_m(lane)
            while distance_m < len(through.points_m):
                if distance_m < through.stop_m - 20:
                    self._add(lane, distance_m)
                elif distance_m > through.clear_m + 10:
                    self._add(lane, distance_m).route = through
                distance_m += self._gap_m(lane)
        for _ in range(rng.integers(40, 80)):
            self.step(WARM_UP_STEP_S)

    def step(self, step_s: float) -> None:
        self._switch_signals(step_s)
        green = self._phases[self._phase][0] if self._green_left_s > 0 else ()
        for vehicle in self.vehicles:
            _drive_freely(vehicle, vehicle.route.entry[0] in green)
        for queue in self._queues():
            for (behind_m, follower), (ahead_m, leader) in pairwise(queue):
                apart_m = ahead_m - behind_m
                if apart_m < 20:  # the inside of a bend is shorter than its stations say
                    route, from_m = follower.route, follower.distance_m
                    apart_m = min(apart_m, math.dist(route.at(from_m), route.at(from_m + apart_m)))
                gap_m = apart_m - (follower.model.length_m + leader.model.length_m) / 2
                _follow(follower, gap_m, leader.speed_mps)
        for vehicle in self.vehicles:
            vehicle.speed_mps = max(vehicle.speed_mps + vehicle.acceleration_mps2 * step_s, 0.0)
            vehicle.distance_m += vehicle.speed_mps * step_s
            if vehicle.leaving and vehicle.distance_m > vehicle.change_start_m + LANE_CHANGE_M + 4:
                vehicle.leaving = None
        self.vehicles = [v for v in self.vehicles if v.distance_m < len(v.route.points_m)]
        for index in np.flatnonzero(self._rng.random(len(self.vehicles)) < LANE_CHANGES_PER_S * step_s):
            self._try_lane_change(self.vehicles[index])
        for lane in self._routes:
            self._next_arrival_s[lane] -= step_s
            if self._next_arrival_s[lane] < 0 and self._has_room(lane):
                self._add(lane, 0.0)
                self._next_arrival_s[lane] = self._gap_m(lane) / self._cruise_mps

    def _gap_m(self, lane: Lane) -> float:
        mean_m = self._spacing_m * (2 if lane[0] >= 2 else 1)  # side roads are quieter
        return 15 + self._rng.exponential(mean_m - 15)

    def _add(self, lane: Lane, distance_m: float) -> Vehicle:
        rng, routes = self._rng, self._routes[lane]
        cruise_mps = self._cruise_mps * rng.uniform(0.8, 1.3)
        vehicle = Vehicle(
            serial=next(self._serials),
            model=random_model(rng),
            route=routes[rng.integers(len(routes))],
            distance_m=distance_m,
            speed_mps=0.7 * cruise_mps,
            cruise_mps=cruise_mps,
            power_mps2=rng.uniform(1.2, 2.4),
            standing_gap_m=rng.uniform(1.4, 3.0),
            drift_m=rng.uniform(-0.3, 0.3),
        )
        self.vehicles.append(vehicle)
        return vehicle

    def _switch_signals(self, step_s: float) -> None:
        """After a green, all signals stay red until the junction has emptied."""
        self._green_left_s -= step_s
        if self._green_left_s < -2 and not any(map(_is_crossing, self.vehicles)):
            self._phase = (self._phase + 1) % len(self._phases)
            self._green_left_s = self._phases[self._phase][1]

    def _queues(self) -> list[list[tuple[float, Vehicle]]]:
        """Each lane's vehicles with their places, last first. Crossing or changing lane takes up two."""
        queues: dict[tuple[str, Lane], list[tuple[float, Vehicle]]] = defaultdict(list)
        for vehicle in self.vehicles:
            for route in (vehicle.route, vehicle.leaving) if vehicle.leaving else (vehicle.route,):
                if vehicle.distance_m < route.clear_m:
                    queues["entry", route.entry].append((vehicle.distance_m, vehicle))
                if vehicle.distance_m > route.stop_m:
                    queues["exit", route.exit].append((vehicle.distance_m - route.clear_m, vehicle))
        return [sorted(queue, key=lambda place: place[0]) for queue in queues.values()]

    def _has_room(self, lane: Lane) -> bool:
        """Whether a vehicle can arrive at the start of a lane."""
        return not any(v.distance_m < 20 and v.route.entry == lane for v in self.vehicles)

    def _try_lane_change(self, vehicle: Vehicle) -> None:
        route = vehicle.route
        if vehicle.leaving or not route.neighbours or vehicle.speed_mps < 3 or vehicle.model.length_m > 6:
            return
        if vehicle.distance_m < 20 or route.stop_m - LANE_CHANGE_M - 8 < vehicle.distance_m < route.clear_m:
            return
        target = route.neighbours[self._rng.integers(len(route.neighbours))]
        place_m = vehicle.distance_m - route.clear_m
        for other in self.vehicles:
            past = other.distance_m > other.route.stop_m
            for used in (other.route, other.leaving):
                if used and (used.exit if past else used.entry) == target.entry:
                    offset_m = other.distance_m - (used.clear_m if past else route.clear_m) - place_m
                    if abs(offset_m) < 10 + other.model.length_m / 2:
                        return
        vehicle.leaving, vehicle.route = route, target
        vehicle.change_start_m = vehicle.distance_m + 2  # just ahead of the front axle


def _is_crossing(vehicle: Vehicle) -> bool:
    nose_m = vehicle.distance_m + vehicle.model.length_m / 2
    return nose_m > vehicle.route.stop_m and vehicle.distance_m < vehicle.route.clear_m - 3


def _drive_freely(vehicle: Vehicle, has_green: bool) -> None:
    """Sets the acceleration that the road alone calls for: uneven cruising, a turn or a red signal."""
    route = vehicle.route
    wanted_mps = vehicle.cruise_mps * (1 + 0.2 * math.sin(vehicle.distance_m / 9 + vehicle.serial))
    to_stop_m = route.stop_m - vehicle.distance_m - vehicle.model.length_m / 2
    if route.turns and vehicle.distance_m < route.clear_m:
        wanted_mps = min(wanted_mps, TURNING_SPEED_MPS + 0.2 * max(to_stop_m, 0))
    vehicle.acceleration_mps2 = vehicle.power_mps2 * max(1 - (vehicle.speed_mps / wanted_mps) ** 4, -1)
    if not has_green and to_stop_m > vehicle.speed_mps**2 / (4 * COMFORTABLE_BRAKING_MPS2):
        _follow(vehicle, to_stop_m, 0.0)


def _follow(vehicle: Vehicle, gap_m: float, leader_mps: float) -> None:
    """Lowers the acceleration to what is safe `gap_m` behind something."""
    closing_s = (vehicle.speed_mps - leader_mps) / math.sqrt(4 * vehicle.power_mps2 * COMFORTABLE_BRAKING_MPS2)
    wanted_m = vehicle.standing_gap_m + vehicle.speed_mps * max(1.0 + closing_s, 0)
    safe_mps2 = vehicle.power_mps2 * (1 - (wanted_m / max(gap_m, 0.1)) ** 2)
    vehicle.acceleration_mps2 = max(min(vehicle.acceleration_mps2, safe_mps2), -8.0)
