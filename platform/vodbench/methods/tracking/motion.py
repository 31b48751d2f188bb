"""A Kalman filter for many boxes at once: constant velocity, seen in perspective.

A state is a box's centre x, centre y, width and height, each with a velocity in pixels per second.
Variances are in units of the box's size, so that near and far objects share one set of constants.
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from vodbench.arrays import Floats, Ints
from vodbench.boxes import around, centres, sides

# Standard deviations in box sizes, for the centre and for the sides.
_DETECTION_NOISE = np.repeat([0.015, 0.02], 2)
_ACCELERATION = np.repeat([0.25, 0.1], 2)  # of the velocity's drift in one second
UNKNOWN_SPEED = np.repeat([0.75, 0.4], 2)  # per second
_PERSPECTIVE = 0.75  # the share of a box's growth that is put down to coming nearer


def to_state(xyxy: Floats) -> Floats:
    return np.concatenate([centres(xyxy), sides(xyxy)], axis=1)


def size_of(states: Floats) -> Floats:
    """(N, 1), at least a pixel."""
    return np.sqrt(np.maximum(states[:, 2:3] * states[:, 3:], 1.0))


@dataclass(frozen=True, eq=False)
class Motion:
    """All are (N, 4). The four coordinates are filtered independently."""

    state: Floats
    velocity: Floats
    state_variance: Floats
    covariance: Floats
    velocity_variance: Floats

    @classmethod
    def first_seen(cls, state: Floats, velocity: Floats, velocity_variance: Floats) -> Self:
        zeros = np.zeros_like(state)
        return cls(state, velocity, zeros + _DETECTION_NOISE**2, zeros, velocity_variance)

    @property
    def xyxy(self) -> Floats:
        return around(self.state[:, :2], np.maximum(self.state[:, 2:], 0))

    @property
    def error_variance(self) -> Floats:
        """Of the difference between the state and a detection of it."""
        return self.state_variance + _DETECTION_NOISE**2

    def __getitem__(self, rows: Ints) -> "Motion":
        return Motion(*(getattr(self, field.name)[rows] for field in fields(self)))

    def put(self, rows: Ints, other: "Motion") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(other, field.name)

    def after(self, seconds: float) -> "Motion":
        """The prediction, which may go back in time."""
        # An object that nears the camera at a steady pace grows, and speeds up in the image as it does.
        # One that is only coming into view grows along one side, so the smaller of the two rates counts.
        rates = self.velocity[:, 2:] / np.maximum(self.state[:, 2:], 1.0)
        growth = np.maximum(rates.min(axis=1), 0) + np.minimum(rates.max(axis=1), 0)
        zoom = 1 / np.maximum(1 - _PERSPECTIVE * growth * seconds, 0.5)[:, None]
        drift, t = _ACCELERATION**2 * abs(seconds), seconds
        return Motion(
            self.state + self.velocity * t * zoom,
            self.velocity * zoom**2,
            self.state_variance + 2 * t * self.covariance + t**2 * (self.velocity_variance + drift / 3),
            self.covariance + t * (self.velocity_variance + drift / 2),
            self.velocity_variance + drift,
        )

    def corrected_by(self, detected: Floats) -> "Motion":
        error = detected - self.state
        state_gain, velocity_gain = (self.state_variance / self.error_variance, self.covariance / self.error_variance)
        return Motion(
            self.state + state_gain * error,
            self.velocity + velocity_gain * error,
            (1 - state_gain) * self.state_variance,
            (1 - state_gain) * self.covariance,
            self.velocity_variance - velocity_gain * self.covariance,
        )
