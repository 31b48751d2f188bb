"""One scene: everything that its split and number decide."""

from collections.abc import Iterator
from itertools import count
from typing import Literal

import numpy as np

from vodbench.datasets.renderer.camera import FPS, random_camera
from vodbench.datasets.renderer.labels import Label, Labeller, ignored_regions
from vodbench.datasets.renderer.painting import Painter
from vodbench.datasets.renderer.roads import ROAD_KINDS, random_layout
from vodbench.datasets.renderer.scenery import paint_scenery
from vodbench.datasets.renderer.sensor import Sensor
from vodbench.datasets.renderer.traffic import Traffic
from vodbench.datasets.renderer.weather import WEATHERS, random_weather

Split = Literal["train", "test"]
SPLITS = ("train", "test")


class Scene:
    def __init__(self, split: Split, number: int) -> None:
        if split not in SPLITS:
            raise ValueError(f"expected a split among {SPLITS}; got {split!r}")
        if number < 0:
            raise ValueError(f"expected a scene number of 0 or more; got {number}")
        seeds = np.random.SeedSequence([SPLITS.index(split), number]).spawn(4)
        world_rng, scenery_rng, traffic_rng, sensor_rng = map(np.random.default_rng, seeds)
        # The two cycles have coprime lengths, so every pairing comes up.
        self.weather = random_weather(world_rng, WEATHERS[number % len(WEATHERS)])
        layout = random_layout(world_rng, ROAD_KINDS[number % len(ROAD_KINDS)])
        self.camera = camera = random_camera(world_rng, layout.roads[0].half_width_m)
        scenery = paint_scenery(scenery_rng, layout, camera, self.weather)
        self.ignored = ignored_regions(layout, camera)
        self.traffic = Traffic(traffic_rng, layout)
        self.sensor = Sensor(sensor_rng, self.weather)
        self.painter = Painter(camera, self.weather, scenery)
        self._labeller = Labeller(scenery, self.ignored)

    def play(self) -> Iterator[tuple[bytes, list[Label]]]:
        """JPEG frames with their labels, without end. A scene plays once."""
        for index in count():
            self.traffic.step(1 / FPS)
            figures = self.painter.arrange(self.traffic.vehicles)
            glare = self.painter.glare(figures) if self.weather.lamps_on else None
            jpeg = self.sensor.record(index, self.painter.paint(figures), glare)
            yield jpeg, self._labeller.label(figures, self.sensor.corner_px(index))
