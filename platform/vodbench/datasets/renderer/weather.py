"""The light and the air of a scene."""

from dataclasses import dataclass

import numpy as np

from vodbench.datasets.renderer.camera import Array

# name: ambient light, direct light, sky colour, visibility in metres, sensor noise in grey levels
_CLIMATES = {
    "sunny": ((0.66, 0.60, 0.56), (0.46, 0.54, 0.60), (232, 212, 190), 900, 2.0),
    "cloudy": ((0.70, 0.68, 0.66), (0.26, 0.26, 0.26), (208, 204, 200), 480, 2.5),
    "rainy": ((0.60, 0.57, 0.53), (0.18, 0.17, 0.16), (172, 168, 162), 260, 3.5),
    "night": ((0.23, 0.23, 0.24), (0.07, 0.11, 0.15), (30, 27, 30), 420, 5.0),
}
WEATHERS = tuple(_CLIMATES)


@dataclass(frozen=True, eq=False)
class Weather:
    name: str
    ambient_bgr: Array  # (3,), gains
    direct_bgr: Array  # (3,), gains on a face turned to the sun
    sun: Array  # (3,), a unit vector; overhead when there is no sun to see
    sky_bgr: Array  # (3,)
    visibility_m: float
    noise_levels: float

    @property
    def lamps_on(self) -> bool:
        return self.name in ("rainy", "night")

    def light_on(self, normals: Array) -> Array:
        """Gains (..., 3) for faces with the given normals (..., 3)."""
        return np.asarray(self.ambient_bgr + np.maximum(normals @ self.sun, 0)[..., None] * self.direct_bgr)

    def through_haze(self, colours_bgr: Array, distance_m: float) -> Array:
        clarity = np.exp(-distance_m / self.visibility_m)
        return np.asarray(colours_bgr * clarity + self.sky_bgr * (1 - clarity))

    def shadow_of(self, points_m: Array) -> Array:
        """Where the shadows of points (..., 3) fall on the ground."""
        return np.asarray(points_m - points_m[..., 2:] * (self.sun / self.sun[2]))


def random_weather(rng: np.random.Generator, name: str) -> Weather:
    ambient, direct, sky, visibility_m, noise_levels = _CLIMATES[name]
    azimuth = rng.uniform(0, 2 * np.pi)
    elevation = rng.uniform(0.6, 1.15) if name == "sunny" else 1.45
    sun = np.r_[np.cos(elevation) * np.array([np.cos(azimuth), np.sin(azimuth)]), np.sin(elevation)]
    cast = rng.uniform(0.88, 1.12) * rng.uniform(0.97, 1.03, 3)  # exposure and white balance
    return Weather(
        name=name,
        ambient_bgr=cast * ambient,
        direct_bgr=cast * direct,
        sun=sun,
        sky_bgr=cast * sky,
        visibility_m=visibility_m * rng.uniform(0.7, 1.4),
        noise_levels=noise_levels * rng.uniform(0.7, 1.3),
    )
