"""From the canvas to what a camera records: shake, blur, glare, rain, exposure, noise and JPEG."""

import cv2
import numpy as np

from vodbench.datasets.renderer.camera import FPS, IMAGE_SIZE, MARGIN_PX, PADDED_SIZE, SUPERSAMPLING, Array
from vodbench.datasets.renderer.weather import Weather

NOISE_SLACK_PX = 96  # a frame's noise is a random crop of a tile larger than the image by this
NOISE_ZERO = 128
RAIN_STREAKS = 90


class Sensor:
    def __init__(self, rng: np.random.Generator, weather: Weather) -> None:
        self._rng, self._is_raining = rng, weather.name == "rainy"
        self.is_unstable = bool(rng.random() < 0.5)
        # Three sine waves on each axis, whose sum stays inside the margin.
        self._sway_px = rng.uniform(0.2, 1, (3, 2)) * [[2.0], [1.1], [0.3]] * (1 if self.is_unstable else 0.1)
        self._sway_hz = rng.uniform(0.7, 1.4, (3, 2)) * [[0.35], [1.3], [3.5]]
        self._sway_phase = rng.uniform(0, 2 * np.pi, (3, 2))
        self._blur = rng.uniform(0.13, 0.22)  # the weight of each neighbouring pixel
        self._exposure_swing, self._exposure_hz = rng.uniform((0, 0.05), (0.05, 0.25))
        self._jpeg_quality = int(rng.integers(60, 88))
        self._rain_slant = rng.uniform(-0.3, 0.3)
        shape = (IMAGE_SIZE[1] + NOISE_SLACK_PX, IMAGE_SIZE[0] + NOISE_SLACK_PX)
        noise = rng.standard_normal(shape, np.float32) * weather.noise_levels + NOISE_ZERO + 0.5
        self._noise = cv2.cvtColor(noise.astype(np.uint8), cv2.COLOR_GRAY2BGR)

    def corner_px(self, index: int) -> Array:
        """Where the top left corner (2,) of a frame lies on the canvas, in image pixels."""
        waves = self._sway_px * np.sin(2 * np.pi * self._sway_hz * index / FPS + self._sway_phase)
        return np.asarray(MARGIN_PX + waves.sum(axis=0))

    def record(self, index: int, canvas: Array, glare: Array | None) -> bytes:
        """One frame as a JPEG file."""
        width, height = IMAGE_SIZE
        corner_px = self.corner_px(index)
        left, top = whole = np.rint(corner_px * SUPERSAMPLING).astype(int)
        crop = canvas[top : top + height * SUPERSAMPLING, left : left + width * SUPERSAMPLING]
        image = cv2.resize(crop, IMAGE_SIZE, interpolation=cv2.INTER_AREA)
        # The crop moves by whole canvas pixels; an off-centre blur supplies the rest of the shake.
        kernel_x, kernel_y = (
            np.array([self._blur - rest / 2, 1 - 2 * self._blur, self._blur + rest / 2], np.float32)
            for rest in corner_px - whole / SUPERSAMPLING
        )
        image = cv2.sepFilter2D(image, -1, kernel_x, kernel_y)
        if glare is not None:
            left, top = whole // SUPERSAMPLING
            cv2.add(image, cv2.resize(glare, PADDED_SIZE)[top : top + height, left : left + width], image)
        if self._is_raining:
            self._add_rain(image)
        exposure = 1 + self._exposure_swing * np.sin(2 * np.pi * self._exposure_hz * index / FPS)
        left, top = self._rng.integers(NOISE_SLACK_PX, size=2)
        cv2.addWeighted(image, exposure, self._noise[top : top + height, left : left + width], 1, -NOISE_ZERO, image)
        return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, self._jpeg_quality])[1].tobytes()

    def _add_rain(self, image: Array) -> None:
        starts = self._rng.uniform(0, IMAGE_SIZE, (RAIN_STREAKS, 1, 2))
        falls = np.arange(22)[:, None] * (self._rain_slant, 1)
        columns, rows = ((starts + falls).astype(int) % IMAGE_SIZE).T
        image[rows, columns] = 0.85 * image[rows, columns] + 0.15 * 230
