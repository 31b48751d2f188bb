"""Links each key frame's boxes to those of the one before."""

from copy import copy
from dataclasses import replace

import numba
import numpy as np

from vodbench.arrays import Floats
from vodbench.boxes import clip
from vodbench.detections import NO_TRACK, Detections
from vodbench.frame import Frame
from vodbench.methods.tracking.bridge import Bridge
from vodbench.methods.tracking.flow_memory import FlowMemory
from vodbench.methods.tracking.links import Links, best_pairs
from vodbench.methods.tracking.motion import Motion, size_of, to_state
from vodbench.methods.tracking.tracks import Tracks

_MOST_SURPRISE = 8.0  # twice the negative log likelihood above which two boxes are different objects
_DEGREES_OF_FREEDOM = 4.0  # of Student's t: objects brake and turn far more often than a Gaussian allows
_CONFIDENT = 0.4  # the score from which a link tells how objects move in that place


class Tracker:
    """Every box of the newest key frame is a track, however low its score. A track that is missed ends."""

    def __init__(self) -> None:
        self._memory = FlowMemory()
        self.tracks = Tracks(Detections.empty(), self._first_seen(np.empty((0, 4))), time_s=0.0)
        self._track_count = 0

    def update(self, frame: Frame, found: Detections, links: Links | None = None) -> Bridge:
        """Takes in the next key frame. `links` replace those that motion alone would give."""
        last = self.tracks
        seconds, states = frame.time_s - last.time_s, to_state(found.xyxy)
        expected = last.motion.after(seconds)
        certainty = np.clip(np.minimum(last.boxes.scores[:, None], found.scores), 1e-3, 1)  # (old, new)
        if links is None:
            fit = self._fit(expected, states, frame) * (last.boxes.labels[:, None] == found.labels)
            links = best_pairs(fit * np.sqrt(certainty))
        old, new = links

        sure = certainty[old, new] > _CONFIDENT
        before = last.motion.state[old[sure]]
        self._memory.add(before, (states[new[sure]] - before) / seconds, certainty[old, new][sure])
        motion = self._first_seen(states)
        motion.put(new, expected[old].corrected_by(states[new]))

        ids = np.full(len(found), NO_TRACK)
        ids[new] = last.boxes.tracks[old]
        started = len(found) - len(new)
        ids[ids == NO_TRACK] = self._track_count + np.arange(started)
        self._track_count += started
        self.tracks = Tracks(replace(found, tracks=ids), motion, frame.time_s)
        return Bridge(last, self.tracks, links)

    def trial(self, frame: Frame, found: Detections) -> Bridge:
        """What `update` would give."""
        twin = copy(self)
        twin._memory = copy(self._memory)
        return twin.update(frame, found)

    def _first_seen(self, states: Floats) -> Motion:
        return Motion.first_seen(states.copy(), *self._memory.guess(states))

    def _fit(self, expected: Motion, states: Floats, frame: Frame) -> Floats:
        """(old, new): how well each new box suits each track's prediction, and 0 where it does not."""
        predicted = to_state(clip(expected.xyxy, frame.width, frame.height))
        sizes = size_of(self.tracks.motion.state)[:, 0], size_of(states)[:, 0]
        return _likelihoods(predicted, expected.error_variance, states, *sizes)


@numba.njit(cache=True)
def _likelihoods(predicted: Floats, variances: Floats, states: Floats, old_sizes: Floats, new_sizes: Floats) -> Floats:
    """How far each pair's surprise under Student's t is below the most. Most pairs are ruled out with no logarithm."""
    fit = np.zeros((len(predicted), len(states)))
    for old in range(len(predicted)):
        room = _MOST_SURPRISE - np.log(variances[old]).sum()
        most, scales = np.exp(room / (_DEGREES_OF_FREEDOM + 1)), 1 / (variances[old] * _DEGREES_OF_FREEDOM)
        for new in range(len(states)):
            product, per_size = 1.0, 2 / (old_sizes[old] + new_sizes[new])
            for k in range(4):
                product *= 1 + ((states[new, k] - predicted[old, k]) * per_size) ** 2 * scales[k]
            if product < most:
                fit[old, new] = room - (_DEGREES_OF_FREEDOM + 1) * np.log(product)
    return fit
