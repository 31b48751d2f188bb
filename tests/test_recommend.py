import json
import time
from contextlib import closing

import av
import numpy as np
import pandas as pd
import pytest

from factories import read, table, vodbench, write, write_yaml
from formats import write_video
from vodbench import api
from vodbench.datasets.reading import DatasetSettings
from vodbench.engine.models import models_unloaded_after
from vodbench.errors import BadInput
from vodbench.experiment import read_experiment
from vodbench.hardware import Device
from vodbench.recommend.capacity import Stage
from vodbench.recommend.choice import Choice
from vodbench.recommend.findings import findings
from vodbench.recommend.request import Budget, Request, detector_named
from vodbench.recommend.search import CONFIRMATION, search
from vodbench.recommend.storing import store_search
from vodbench.report.cells import amount
from vodbench.report.measurements import Measurements
from vodbench.store.run_writer import RunWriter

SQUARES = """
import time
from dataclasses import dataclass
import numpy as np
from vodbench.detections import Detections

@dataclass
class Slow:
    seconds: float = 0.02
    class_names = ("square", "circle")

    def detect_image(self, image):
        time.sleep(self.seconds)
        rows, columns = np.nonzero(image[..., 0] > 140)
        boxes = [[columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]] if len(rows) else []
        xyxy = np.array(boxes, float).reshape(-1, 4)
        return Detections.untracked(xyxy, np.full(len(boxes), 0.9), np.zeros(len(boxes), int))
"""


def images(count, speed):
    """A square that goes round in a circle."""
    for frame in range(count):
        x, y = (int(48 + 36 * wave(speed * frame)) for wave in (np.cos, np.sin))
        image = np.full((128, 128, 3), 40, np.uint8)
        image[y : y + 24, x : x + 24] = np.random.default_rng(0).integers(180, 255, (6, 6, 1)).repeat(4, 0).repeat(4, 1)
        yield image


@pytest.fixture
def cameras(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "squares.py", SQUARES)
    for name, speed in (("calm", 0.01), ("busy", 0.08)):
        write_video(tmp_path / "cameras" / f"{name}.mp4", list(images(70, speed)))
    return tmp_path / "cameras"


def test_a_recommendation_without_labels_and_its_use(cameras, tmp_path):
    done = vodbench(
        "recommend", "--data", cameras, "--detector", "squares:Slow", "--out", "run", "--threads", 1, "--json"
    )

    row, run = json.loads(done.stdout), tmp_path / "run"
    assert (row["origin"], row["dataset"], row["videos"]) == ("model-labelled", "confirmation", 2)
    assert row["ap"] >= 0.94 and row["interval"] > 1 and row["ms"] < 15
    assert all(words in done.stderr for words in ("model-labelled", "the candidate itself", "worst camera"))
    page = (run / "report.html").read_text().split('id="data"')[0]
    assert "accura" not in (done.stderr + page).lower() and "Recommendation" in page and "holds no pictures" in page
    frames = table(run, "frames")
    clips = frames.groupby("dataset").video.agg(set)
    assert not clips["confirmation"] & (clips["screening"] | clips["search"])
    assert {name.split()[0] for name in clips["screening"] | clips["search"]} == {"calm", "busy"}
    counts = frames.groupby("dataset").config.nunique()
    assert counts["screening"] > counts["search"] >= counts["confirmation"]
    keys = frames[frames.config == "interpolation detector=Slow interval=8"].source == "key"
    assert keys.mean() == 1 / 8  # as in an endless stream

    pipeline, buffer = api.load(run / "winner.yaml"), np.empty((128, 128, 3), np.uint8)
    (video,) = read(cameras / "busy.mp4").videos
    streamed = list(pipeline(np.copyto(buffer, frame.pixels) or buffer for frame in video.frames()))
    boxes_file, film = api.apply(run / "winner.yaml", cameras / "busy.mp4", out=tmp_path / "applied")
    measured = table(api.run(run / "winner.yaml", out=tmp_path / "again", workers=0).path, "detections")
    expected = measured[measured.video == "busy"].x1.tolist()
    assert [x for found in streamed for x in found.xyxy[:, 0]] == pd.read_parquet(boxes_file).x1.tolist() == expected
    with av.open(film) as container:
        drawn = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    assert len(drawn) == 70 and (drawn[9][..., 2] - drawn[9][..., 0]).max() > 40  # the footage itself is grey


def test_a_budget_classes_and_ignored_regions(cameras):
    options = {"detectors": "squares:Slow", "threads": 1, "classes": "Square", "max_lookahead": 0}

    done = api.recommend(cameras / "busy.mp4", min_fps=200, ignore="busy:0,0,128,40", **options)

    assert done.row["lookahead"] == 0 and done.row["interval"] >= 4 and list(done.row["per_class"]) == ["Square"]
    assert not {"interpolation", "lattice"} & {row.method for row in done.leaderboard.rows}
    assert done.leaderboard.runs[0].dataset("confirmation").videos[0].ignored_regions.tolist() == [[0, 0, 128, 40]]
    for change, message in [
        ({"min_fps": 1e6}, "no config has 1e\\+06 frames/s or more .* The cheapest is"),
        ({"max_gmacs": 1}, "is unknown, so it cannot be held to 1 GMACs"),
        ({"classes": "sqaure"}, "did you mean 'square'"),
        ({"classes": "circle"}, "the reference found nothing"),
        ({"search_time": 0.1}, "--search-time is too short"),
        ({"ignore": "busy:1,2,3"}, "expected CAMERA:X1,Y1,X2,Y2"),
        ({"fps": 10}, "use --min-fps"),
    ]:
        with pytest.raises(BadInput, match=message):
            api.recommend(cameras / "busy.mp4", **options | change)


def test_intervals_are_stated_at_the_rate_at_which_they_were_measured(cameras):
    with models_unloaded_after():
        request = Request(detectors="squares:Slow", cameras=4, fps=5)
        found = search(DatasetSettings(path=cameras / "calm.mp4"), request, Device(), time.monotonic())
    store_search(found, RunWriter(cameras / "run"))
    rows = {row.config: row for row in api.leaderboard(cameras / "run").rows if row.dataset == CONFIRMATION}

    said, interval = " ".join(findings(found, rows, []).sentences), rows[found.winner].interval

    assert f"runs every {amount(interval / 25)} s" in said and f"At 5, key frames are {amount(interval / 5)} s" in said


def test_where_there_are_labels_it_uses_them(real_data, tmp_path):
    replayed = str(real_data / "detections/pets09-test-detr.parquet")
    done = api.recommend(real_data / "PETS09", detectors=replayed, max_lookahead=0, out=tmp_path, threads=1)
    assert (done.row["origin"], done.row["protocol"]) == ("labelled", "coco") and 0.25 < done.row["ap"] < 0.55
    assert "greement" not in done.findings.as_text()


def test_the_rule_that_picks_the_winner():
    def found(ap, ms, lookahead=0):
        return Measurements(
            inputs="", videos=1, missing_videos=0, labelled_classes=[], ap=ap, ms=ms, lookahead=lookahead
        )

    measured = {"all": found(0.8, 100), "good": found(0.77, 20), "late": found(0.765, 10, 7), "poor": found(0.5, 5)}

    winners = [
        Choice(Budget(**limits)).winner(measured)
        for limits in ({}, {"max_lookahead": 3}, {"min_fps": 40}, {"min_fps": 150})
    ]

    assert winners == ["late", "good", "good", "poor"]
    assert Choice(Budget()).survivors(measured) == ["late", "all", "good"]
    assert not Choice(Budget()).holds("late", measured | {"late": found(0.7, 10)})


def test_models_by_name():
    assert detector_named("models/Yolo.ONNX")[1]["kind"] == "onnx"
    assert detector_named("facebook/detr-resnet-50") == (
        "detr-resnet-50",
        {"kind": "transformers", "model": "facebook/detr-resnet-50"},
    )
    assert detector_named("efficientdet_d1")[0] == "d1"
    assert detector_named("{kind: onnx, model: a.onnx, class_names: coco}")[1]["class_names"] == "coco"


def test_capacity_is_what_the_detectors_time_allows(cameras, tmp_path):
    """A key frame takes 0.1 s of each 0.4 s, so a worker holds three streams and never five."""
    content = {
        "detectors": {"d": {"kind": "squares:Slow", "seconds": 0.1}},
        "methods": {"method": "copy", "detector": "d", "interval": 4},
    }
    experiment = read_experiment(write_yaml(tmp_path / "e.yaml", datasets=["cameras"], **content))

    with closing(Stage(experiment.detectors, None, read(cameras).videos, fps=10, gpu=False)) as stage:
        most = stage.most_streams(experiment.configs[0], seconds=1)
        more = stage.play(experiment.configs[0], 5 * most.workers, seconds=1)

    assert most.sustained and 1 <= most.streams <= 3 * most.workers and not more.sustained
    assert most.bottleneck == "detector" and most.delay_ms_p95 >= 100
    assert most.machines_for(2 * most.streams + 1) == 3
