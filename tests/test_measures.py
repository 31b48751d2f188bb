"""Each measure on a case small enough to work out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from factories import boxes, dataset_of, video_of
from test_protocols import PROTOCOLS, random_case
from vodbench.box_table import BoxTable
from vodbench.metrics.bootstrap import draw_counts, interval, paired_test, resampled_aps
from vodbench.metrics.diagnosis import Diagnosis
from vodbench.metrics.judging import Judged
from vodbench.metrics.measures import Timeline, measure, measure_run
from vodbench.metrics.streaming import Schedule

CAR, FAR = (100, 100, 200, 200), (500, 300, 600, 400)
NOTHING = boxes()


def judged(truth, found, protocol="detrac"):
    return Judged.of(dataset_of(video_of(truth)), {"v": BoxTable.of_frames(found)}, protocol)


def measured_run(truth, found, sources, ms=None, newest=None, may_skip=False):
    names = sorted(set(sources))
    newest = np.arange(len(truth)) if newest is None else np.array(newest)
    ms = None if ms is None else np.zeros(len(truth)) + ms
    timeline = Timeline(np.array([names.index(source) for source in sources]), names, newest, ms, may_skip)
    return measure_run(judged(truth, found), dataset_of(video_of(truth)), {"v": BoxTable.of_frames(found)}, timeline)


def test_by_size():
    small, medium = (0, 0, 20, 20), (30, 30, 80, 80)
    found = [boxes((300, 300, 320, 320), small, CAR, score=np.array([0.9, 0.8, 0.7]))]  # the first is false
    assert measure(judged([boxes(small, medium, CAR)], found)).by_size == {"small": 0.5, "medium": 0, "large": 1}


def test_by_motion_needs_tracks():
    truth = [boxes(CAR, np.add(FAR, 50 * frame)) for frame in range(2)]
    assert measure(judged(truth, [boxes(CAR)] * 2)).by_motion == {"slow": 1, "medium": None, "fast": 0}

    video = replace(video_of(truth), labels=BoxTable.of_frames(truth))
    untracked = Judged.of(dataset_of(video), {"v": BoxTable.of_frames(truth)}, "vid")
    assert set(untracked.by_motion.values()) == {None}


def test_by_distance_from_the_key_frame_and_by_source():
    found = [boxes(CAR), boxes(CAR), NOTHING, boxes(CAR), NOTHING, NOTHING]
    measures = measured_run([boxes(CAR)] * 6, found, ["key", "held", "held"] * 2)
    assert measures.by_key_distance == {"0": 1, "1": 0.5, "2": 0}
    assert measures.by_source == {"held": 0.25, "key": 1} and measures.by_node == {}


def test_by_node():
    found = [boxes(CAR) if frame in (0, 8, 2) else NOTHING for frame in range(9)]
    measures = measured_run([boxes(CAR)] * 9, found, ["key", *["between"] * 7, "key"])
    assert measures.by_node == {"key": 1, "middle": 0, "quarter": 0.5, "rest": 0}


def test_each_kind_of_error_and_what_mending_it_gains():
    places = [
        np.add((0, 0, 100, 100), (200 * k, 0, 200 * k, 0)) for k in range(4)
    ]  # found, misplaced, confused, missed
    found = boxes(
        (0, 400, 50, 450), places[0], places[0], places[1] + (50, 0, 50, 0), places[2], places[3] + (0, 0, 0, 2000),
        score=np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4]), label=np.array([0, 0, 0, 0, 1, 0]),
    )  # fmt: skip
    errors = Diagnosis(judged([boxes(*places)], [found]).pool).errors(threshold=0.45)

    counts = {kind: error.count for kind, error in errors.items() if error.count}
    assert counts == dict.fromkeys(["missed", "misplaced", "wrong_class", "duplicate", "background"], 1)
    # As it is, the one hit of four labels has precision 1/2.
    gains = {
        "missed": 0.5 / 3,
        "misplaced": 1 / 4,
        "wrong_class": (0.5 + 0.4) / 4,
        "duplicate": 1 / 8,
        "background": 1 / 4,
    }
    assert {kind: errors[kind].ap_gain + 1 / 8 for kind in gains} == pytest.approx(gains)


def test_the_threshold_with_the_best_f1_flicker_and_the_worst_frame():
    scores = [0.9, 0.8, None, 0.7, 0.6]
    found = [boxes(CAR, FAR, score=np.array([s, 0.3])) if s else boxes(FAR, score=0.65) for s in scores]

    measures = measure(judged([boxes(CAR)] * 5, found))

    assert measures.operating_point.model_dump() == {"score": 0.6, "precision": 0.8, "recall": 0.8}
    assert measures.flicker == 2 / 4
    assert [bad.model_dump() for bad in measures.worst_frames] == [{"video": "v", "frame": 2, "missed": 1, "false": 1}]


def test_average_delay():
    """Of ten labels, two false boxes are allowed from the ratio 0.2 on. Only then does the weak early box count."""
    found = [NOTHING, boxes(CAR, score=0.2), NOTHING, boxes(FAR, FAR, score=0.5), *[boxes(CAR)] * 6]
    delays = [4, 1, 1, 1, 1, 1]
    assert measure(judged([boxes(CAR)] * 10, found)).delay_frames == pytest.approx(
        1 / np.mean(1 / np.add(delays, 1)) - 1
    )
    assert measure(judged([boxes(CAR)] * 50, [NOTHING] * 50)).delay_frames == pytest.approx(30)


def test_a_schedule_waits_for_look_ahead_and_only_per_frame_skips():
    slow, own = np.full(6, 100.0), np.arange(6)  # frames come every 40 ms
    assert Schedule.of(slow, own, 25, may_skip=False).ready_ms.tolist() == [100, 200, 300, 400, 500, 600]
    skipping = Schedule.of(slow, own, 25, may_skip=True)
    assert (skipping.frames.tolist(), skipping.ready_ms.tolist()) == ([0, 2, 5], [100, 200, 300])
    waiting = Schedule.of(np.ones(4), np.array([0, 3, 3, 3]), 25, may_skip=False)
    assert waiting.delays_ms.tolist() == [1, 81, 42, 3]


def test_streaming_ap_and_latency():
    still, keys = [boxes(CAR)] * 4, ["key"] * 4
    moving = [boxes(np.add(CAR, 60 * frame)) for frame in range(4)]
    assert measured_run(still, still, keys, ms=10).streaming_ap == 3 / 4  # any time at all costs a frame
    assert measured_run(still, still, keys, ms=50).streaming_ap == 2 / 4
    assert measured_run(moving, moving, keys, ms=10).streaming_ap == 0
    assert measured_run(still, still, keys, ms=50).latency_ms_p95 == pytest.approx(np.percentile([50, 60, 70, 80], 95))
    assert measured_run(still, still, keys).streaming_ap is None


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_round_of_the_bootstrap_is_the_ap_of_the_videos_that_it_drew(protocol):
    cases = [random_case(seed, frames=3) for seed in range(6)]
    videos = [video_of(truth, name=str(k)) for k, (truth, _) in enumerate(cases)]
    rng = np.random.default_rng(0)
    tables = [BoxTable.of_frames(found) for _, found in cases]
    found = {str(k): replace(table, scores=rng.random(len(table))) for k, table in enumerate(tables)}

    rounds = resampled_aps(Judged.of(dataset_of(*videos), found, protocol))

    for number in range(4):
        drawn = [video for video, count in zip(videos, draw_counts(6)[:, number], strict=True) for _ in range(count)]
        tolerance = 2e-4 if protocol == "coco" else 1e-6  # ten of COCO's recalls are a last bit over k / 100
        assert rounds[number] == pytest.approx(Judged.of(dataset_of(*drawn), found, protocol).ap, abs=tolerance)


def test_intervals_and_the_paired_test():
    def rounds(hits):
        videos = [video_of([boxes(CAR)], name=str(k)) for k in range(len(hits))]
        found = {str(k): BoxTable.of_frames([boxes(CAR) if hit else NOTHING]) for k, hit in enumerate(hits)}
        return resampled_aps(Judged.of(dataset_of(*videos), found, "detrac"))

    half, more = rounds([1] * 10 + [0] * 10), rounds([1] * 16 + [0] * 4)

    assert interval(half) == pytest.approx((0.3, 0.7), abs=0.051)  # the binomial's
    assert interval(half)[1] > interval(more)[0]  # they overlap, and yet
    assert paired_test(more, half).low > 0 and paired_test(more, half).p_value < 0.01
    assert paired_test(half, half).p_value == 1
    assert interval(rounds([1, 0, 1, 0])) == (None, None)


def test_a_crowd_excuses_any_number_of_boxes_of_its_class():
    video = replace(video_of([boxes(CAR)]), crowds=BoxTable.of_frames([boxes((400, 200, 900, 500))]))
    for label, expected in ((0, 1), (1, 1 / 3)):
        crowds = replace(video.crowds, labels=np.array([label]))
        found = BoxTable.of_frames([boxes(FAR, FAR, CAR, score=np.array([0.9, 0.8, 0.7]))])
        assert Judged.of(dataset_of(replace(video, crowds=crowds)), {"v": found}, "coco").ap == pytest.approx(expected)
