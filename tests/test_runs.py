"""Whole runs in this process: what they store, and what they reuse."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from conftest import CHECKOUT
from factories import replay_experiment, table, vodbench, write, write_detrac, write_image, write_yaml
from vodbench import api
from vodbench.errors import BadInput
from vodbench.files import SHIPPED, output_path
from vodbench.locks import exclusive

TINY = {"weights": "demo", "size": "128x128", "backend": "torch"}


def run(experiment, out="run"):
    return api.run(experiment, out=experiment.parent / out, workers=0)


def stored_files(folder):
    return {file: file.stat().st_mtime_ns for file in (folder / "frames").rglob("*.parquet")}


def redone(experiment, action=lambda experiment: run(experiment)):
    """Runs again, and returns the configs and videos whose results were written anew."""
    before = stored_files(experiment.parent / "run")
    action(experiment)
    new = [file for file, time in stored_files(experiment.parent / "run").items() if before.get(file) != time]
    return {(rows.config[0].split()[0], rows.video[0]) for rows in map(pd.read_parquet, new)}


def test_the_folder_keeps_the_contract(tmp_path):
    done = run(replay_experiment(tmp_path))

    frames, boxes = table(done.path, "frames"), table(done.path, "detections")
    manifest = json.loads((done.path / "run.json").read_text())

    assert list(boxes) == ["dataset", "config", "video", "frame", "x1", "y1", "x2", "y2", "score", "label", "track"]
    assert list(frames)[:9] == [
        "dataset",
        "config",
        "video",
        "frame",
        "source",
        "macs",
        "ms",
        "stage_ms",
        "newest_frame_read",
    ]
    assert frames.groupby(["config", "video"]).frame.apply(list).tolist() == [list(range(10))] * 6
    assert boxes.iloc[1].tolist()[:-1] == [
        "data",
        "copy detector=truth interval=4",
        "MVI_1",
        1,
        10,
        20,
        50,
        50,
        0.9,
        "vehicle",
    ]
    assert frames.ms.tolist() == pytest.approx([sum(dict(stages).values()) for stages in frames.stage_ms])
    assert manifest["format_version"] == 1 and manifest["versions"]["torch"] and manifest["hardware"]
    assert pd.read_parquet(done.path / "leaderboard.parquet").ap.tolist() == done.leaderboard.to_pandas().ap.tolist()
    assert done.report.stat().st_size > 0


def test_any_name_survives_and_stays_inside_the_folder(tmp_path):
    names = ["../../up", "007", "50%25_a&b", "_hidden", ".dot", "a=b", "A=B", "é" * 300]
    methods = [{"method": "per_frame", "detector": "truth", "name": name} for name in names]
    experiment = replay_experiment(
        tmp_path, ["_1", "0042"], methods=methods, datasets=[{"path": "data", "name": "1/2"}]
    )

    frames = table(run(experiment).path, "frames")

    assert (set(frames.config), set(frames.video), set(frames.dataset)) == (set(names), {"_1", "0042"}, {"1/2"})
    assert {child.name for child in tmp_path.iterdir()} == {"data", "boxes.parquet", "experiment.yaml", "run"}


def test_a_run_that_found_nothing_scores_0_on_every_frame(tmp_path):
    experiment = replay_experiment(tmp_path, detectors={"truth": {"kind": "replay", "path": "empty"}})
    for name in ("MVI_1", "MVI_2"):
        write(tmp_path / "empty" / f"{name}.txt", "")

    done = run(experiment)

    assert table(done.path, "detections").shape == (0, 11)
    assert {(row["ap"], row["frames"], row["ranked"]) for row in done.leaderboard.to_records()} == {(0, 20, True)}


def test_a_rerun_does_only_what_is_missing_or_changed(tmp_path):
    experiment = replay_experiment(tmp_path)
    run(experiment)
    assert redone(experiment) == set()

    next((tmp_path / "run/frames").glob("*/copy*/MVI_2*")).unlink()  # as after a kill between the two files
    write(next((tmp_path / "run/detections").glob("*/copy*")) / "half.0123.parquet", "half")
    assert redone(experiment) == {("copy", "MVI_2")}
    assert len(table(tmp_path / "run", "detections")) == 60

    rows = pd.read_parquet(tmp_path / "boxes.parquet")
    rows.assign(x1=rows.x1 + (rows.video == "MVI_1")).to_parquet(tmp_path / "boxes.parquet")
    assert redone(experiment) == {(method, "MVI_1") for method in ("per_frame", "copy", "interpolation")}


def test_new_labels_change_the_score_and_not_the_boxes(tmp_path):
    experiment = replay_experiment(tmp_path)
    run(experiment)
    labels = tmp_path / "data/DETRAC-Test-Annotations-XML/MVI_2.xml"
    write(labels, labels.read_text().replace('top="20"', 'top="300"'))

    assert redone(experiment) == set()
    assert api.leaderboard(tmp_path / "run").to_records()[0]["ap"] == 0.5


def test_results_that_an_experiment_drops_are_set_aside_and_taken_back(tmp_path):
    full = replay_experiment(tmp_path).read_text()
    first = table(run(tmp_path / "experiment.yaml").path, "frames")

    run(write(tmp_path / "experiment.yaml", full.replace("interval: 4", "interval: 2")))
    assert not table(tmp_path / "run", "frames").config.str.contains("interval=4").any()

    run(write(tmp_path / "experiment.yaml", full))
    assert table(tmp_path / "run", "frames").ms.tolist() == first.ms.tolist()


def test_a_change_to_a_methods_code_redoes_that_method(tmp_path):
    experiment = replay_experiment(tmp_path, videos=["MVI_1"])
    source = shutil.copytree(CHECKOUT / "platform/vodbench", tmp_path / "source/vodbench")

    def run_the_copy(_):
        environment = os.environ | {"PYTHONPATH": str(source.parent)}
        assert vodbench("run", experiment, "--out", tmp_path / "run", "--workers", 0, env=environment).returncode == 0

    run(experiment)
    helper = source / "methods/tracking/motion.py"
    write(helper, helper.read_text().replace("0.75", "0.7"))

    assert redone(experiment, run_the_copy) == {("interpolation", "MVI_1")}


@pytest.fixture
def on_pixels(tmp_path):
    for name in ("MVI_1", "MVI_2"):
        write_detrac(tmp_path / "data", name, frames=3, images=3)

    def experiment(**settings):
        methods = [{"method": "per_frame", "detector": "net"}]
        return write_yaml(tmp_path / "e.yaml", datasets=["data"], detectors={"net": TINY | settings}, methods=methods)

    return experiment


def test_new_images_settings_or_weights_are_never_answered_from_the_store(tmp_path, on_pixels):
    from vodbench.weights import load_weights, save_weights

    both = {("per_frame", "MVI_1"), ("per_frame", "MVI_2")}
    state, card = load_weights(shutil.copy(SHIPPED / "demo_detector.safetensors", tmp_path / "w.safetensors"))
    run(on_pixels())
    assert redone(on_pixels(weights="w.safetensors")) == set()  # the same weights in another place

    write_image(tmp_path / "data/Insight-MVT_Annotation_Test/MVI_2/img00002.jpg", shade=200)
    assert redone(on_pixels()) == {("per_frame", "MVI_2")}
    assert redone(on_pixels(min_score=0.2)) == both
    state["box_net.predict.conv_pw.bias"] += 1
    save_weights(tmp_path / "w.safetensors", state, card)
    assert redone(on_pixels(weights="w.safetensors")) == both


def test_a_worker_reloads_replaced_weights_and_refuses_others(tmp_path):
    from vodbench.detectors.kinds import EfficientDetSettings
    from vodbench.digests import file_sha256
    from vodbench.engine.models import models_unloaded_after, pinned_model
    from vodbench.engine.tasks import PinnedModel
    from vodbench.hardware import Device
    from vodbench.weights import load_weights, save_weights

    file = shutil.copy(SHIPPED / "demo_detector.safetensors", tmp_path / "w.safetensors")
    settings, (state, card) = EfficientDetSettings(weights=str(file)), load_weights(file)
    with models_unloaded_after():
        first = pinned_model(PinnedModel(settings, file_sha256(file)), Device())
        assert pinned_model(PinnedModel(settings, file_sha256(file)), Device()) is first
        save_weights(file, state, card.model_copy(update={"fingerprint": "new"}))
        assert pinned_model(PinnedModel(settings, file_sha256(file)), Device()) is not first
        with pytest.raises(BadInput, match="not those that the run started with"):
            pinned_model(PinnedModel(settings, "another"), Device())


def test_a_missing_image_stops_the_run_before_it_starts(tmp_path, on_pixels):
    (tmp_path / "data/Insight-MVT_Annotation_Test/MVI_2/img00002.jpg").unlink()
    with pytest.raises(BadInput, match=r"MVI_2: 1 of the 3 images are missing, the first being img00002\.jpg"):
        run(on_pixels())
    assert not (tmp_path / "run").exists()


def test_a_failed_video_leaves_the_others_stored_and_the_row_unranked(tmp_path, on_pixels):
    write(tmp_path / "data/Insight-MVT_Annotation_Test/MVI_1/img00003.jpg", "not an image")

    done = vodbench("run", on_pixels(), "--out", tmp_path / "run", "--workers", 0)

    (row,) = api.leaderboard(tmp_path / "run").to_records()
    assert done.returncode == 1 and "img00003.jpg: not a readable image" in done.stderr
    assert set(table(tmp_path / "run", "frames").video) == {"MVI_2"}
    assert (row["ranked"], row["reason"]) == (False, "incomplete: 1 of 2 videos did not finish")


def test_replaying_a_run_carries_its_costs_and_knows_what_it_covers(tmp_path, scenes):
    detectors = {"net": TINY | {"size": "256x128"}}
    methods = [{"method": ["per_frame", "copy"], "detector": "net", "interval": 2}]
    data = [{"path": str(scenes), "max_frames": 5}]
    live = run(write_yaml(tmp_path / "live.yaml", datasets=data, detectors=detectors, methods=methods), "live")
    detectors = {"net": {"kind": "replay", "path": "live"}}

    replayed = run(write_yaml(tmp_path / "again.yaml", datasets=data, detectors=detectors, methods=methods))

    before, after = (table(done.path, "frames") for done in (live, replayed))
    assert table(live.path, "detections").equals(table(replayed.path, "detections"))
    assert after[["macs", "hardware", "precision"]].equals(before[["macs", "hardware", "precision"]])
    assert [dict(stages).get("backbone") for stages in after.stage_ms] == [
        dict(stages).get("backbone") for stages in before.stage_ms
    ]
    with pytest.raises(BadInput, match="ran on 5 of the 9 frames"):
        api.run(tmp_path / "again.yaml", data=scenes, out=tmp_path / "more", workers=0)
    detectors["net"]["config"] = "copy detector=net interval=2"
    with pytest.raises(BadInput, match="only a per_frame config can be replayed"):
        run(write_yaml(tmp_path / "again.yaml", datasets=data, detectors=detectors, methods=methods))


def test_scoring_a_runs_config_gives_its_leaderboard_ap(tmp_path):
    done = run(replay_experiment(tmp_path))
    for row in done.leaderboard.to_records():
        assert api.score(tmp_path / "data", done.path / "detections", config=row["config"])["ap"] == row["ap"]


def test_a_folder_in_use_or_with_other_files_is_refused(tmp_path):
    experiment = replay_experiment(tmp_path)
    with exclusive(tmp_path / "run" / ".lock"), pytest.raises(BadInput, match="another vodbench is writing"):
        run(experiment)
    mine = write(tmp_path / "mine/detections/a/b/c.parquet", "precious")
    with pytest.raises(BadInput, match="is not a run's folder"):
        run(experiment, "mine")
    assert mine.read_text() == "precious"


def test_a_dry_run_writes_nothing(tmp_path):
    done = vodbench("run", replay_experiment(tmp_path), "--dry-run", cwd=tmp_path)
    assert "copy detector=truth interval=4" in done.stdout
    assert f"20 frames are left to run into {tmp_path}/reports/runs/experiment" in done.stdout
    assert not (tmp_path / "reports").exists()


def test_results_do_not_go_into_a_jobs_temporary_copy(tmp_path, monkeypatch):
    copy = tmp_path / "runtime_resources/working_dir_files/_ray_pkg_1"
    monkeypatch.setenv("HOME", str(tmp_path))
    assert output_path("reports/runs/a", copy) == tmp_path / "vodbench/reports/runs/a"


def test_scoring_and_ranking_import_neither_torch_nor_ray(tmp_path):
    done = run(replay_experiment(tmp_path))
    for arguments in (
        ["--help"],
        ["score", "--data", "data", "--detections", "boxes.parquet"],
        ["leaderboard", done.path, "--protocol", "coco"],
    ):
        command = [sys.executable, "-X", "importtime", "-m", "vodbench", *arguments]
        traced = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
        imported = {line.rsplit("|", 1)[-1].strip() for line in traced.stderr.splitlines()}
        assert "typer" in imported and not imported & {"torch", "ray"}
