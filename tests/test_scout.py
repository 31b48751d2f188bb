from dataclasses import replace

import numpy as np
import pytest

from factories import Scripted, boxes, patch_at, read, texture
from vodbench import meter
from vodbench.boxes import centres, iou, sides
from vodbench.frame import Frame
from vodbench.methods.scout import Scout

START = np.array([200.0, 150, 280, 210])
TRACK = [START + index * np.array([4, -2, 4, -2]) for index in range(12)]


def sources(results):
    return "".join(found.source[0] for found in results)


def test_it_glances_by_the_clock_and_moves_boxes_on_in_between():
    frames = [patch_at(*pair) for pair in enumerate(TRACK)]
    scout = Scout(
        Scripted(lambda index: boxes(TRACK[index])), interval=7, corrections=0, glance_seconds=0.1, max_surprise=1
    )

    results = list(scout.run(iter(frames)))

    assert sources(results) == "kpfpfpfkpfpf"
    assert results[1].xyxy[0] == pytest.approx(START)  # no velocity is known yet
    for index in range(2, 12):  # a new key frame's box inherits it
        assert centres(results[index].xyxy[0]) == pytest.approx(centres(TRACK[index]), abs=1)
    slow_camera = (replace(frame, time_s=frame.index / 7) for frame in frames)
    assert sources(scout.run(slow_camera)) == "kffffffkffff"


def test_it_looks_at_every_frame_while_the_motion_changes():
    steps = [0, 4, 8, 12, 6, 12, 6, 6, 6, 6, 6, 6]
    frames = (patch_at(index, START + x * np.array([1, 0, 1, 0])) for index, x in enumerate(steps))
    assert sources(Scout(Scripted(lambda _: boxes(START)), 100, corrections=0).run(frames)) == "kppffffffppf"


@pytest.mark.parametrize(("cuts", "expected"), [(True, "kpfpkpfpfpkp"), (False, "kpfpffkpfpfp")])
def test_a_cut_calls_the_detector_and_restarts_the_interval(cuts, expected):
    frames = (Frame.of_pixels(index, texture(1 + (index >= 3))) for index in range(12))
    assert sources(Scout(Scripted(lambda _: boxes(START)), 6, cuts=cuts, glance_seconds=0.1).run(frames)) == expected


def run_on_labels(video, error=0.0, **settings):
    """The detector is right about its four surest boxes. Returns the labels' IoU in frame 3, and the MACs."""
    truth = video.labels.in_frame(0)
    shift = error * np.tile(sides(truth.xyxy), 2) * (np.arange(len(truth)) >= 4)[:, None]
    found = boxes(*(truth.xyxy + shift), score=np.where(np.arange(len(truth)) < 4, 0.9, 0.5))
    with meter.Stopwatch() as cost:
        results = list(Scout(Scripted(lambda _: found), 100, **settings).run(video.frames()))
    later = video.labels.in_frame(3).xyxy
    return iou(later[:, None], results[3].xyxy).max(axis=1).mean(), cost.macs


def test_corrections_mend_doubtful_boxes_within_the_budget(scenes):
    video = read(scenes).videos[1]
    (plain, free), (mended, macs) = (run_on_labels(video, 0.12, corrections=rate) for rate in (0, 4))
    assert free == 0 and mended > plain + 0.08

    per_box = run_on_labels(video, 0.12, corrections=0.01)[1] / 4  # only the audit
    assert 5 <= macs / per_box <= 4 * (8 + video.length)
    assert run_on_labels(video, 0.12, corrections=0.5)[1] / per_box <= 0.5 * (8 + video.length)


def test_a_network_that_disagrees_with_the_detector_changes_nothing(scenes):
    video = read(scenes).videos[1]
    truth = video.labels.in_frame(0).xyxy
    detector = Scripted(lambda _: boxes(*(truth + 0.15 * np.tile(sides(truth), 2))))
    audited, without, trusted = (
        list(Scout(detector, 100, **settings).run(video.frames()))[-1].xyxy
        for settings in ({}, {"corrections": 0}, {"least_agreement": 0})
    )
    assert np.array_equal(audited, without) and not np.array_equal(trusted, without)
