import json
import shutil

import pytest

from factories import labels_as_detections, read, replay_experiment, set_costs, vodbench, write, write_vid, write_yaml
from vodbench import api
from vodbench.errors import BadInput

CONTRACT = (
    "run dataset config method detector interval protocol origin hardware frames ap ap_low ap_high "
    "gmacs ms macs_complete lookahead ranked reason pareto"
)


def run(experiment, out="run"):
    return api.run(experiment, out=experiment.parent / out, workers=0)


def test_rows_keep_the_contract_without_the_data_set(tmp_path):
    done = run(replay_experiment(tmp_path))
    shutil.rmtree(tmp_path / "data")

    rows = json.loads(vodbench("leaderboard", done.path, "--json").stdout)
    coco = api.leaderboard(done.path, protocol="coco").to_records()

    assert set(CONTRACT.split()) < set(rows[0])
    assert [(row["method"], row["interval"], row["lookahead"], row["rank"]) for row in rows] == [
        ("per_frame", None, 0, 1),
        ("interpolation", 4, 3, 2),
        ("copy", 4, 0, 3),
    ]
    assert {row["protocol"] for row in coco} == {"coco"} and coco[2]["subsets"]["ap50"] == 1 > rows[2]["ap"]


def test_an_unknown_cost_is_never_shown_as_zero(tmp_path):
    board = run(replay_experiment(tmp_path)).leaderboard

    assert {(row["gmacs"], row["macs_complete"], row["ms_complete"]) for row in board.to_records()} == {
        (None, False, False)
    }
    assert "ms leaves out a replayed detector" in str(board)


def test_the_pareto_front_is_drawn_within_one_hardware(tmp_path):
    folder = run(replay_experiment(tmp_path)).path
    for config, ms in (("per_frame", 8.0), ("interpolation", 2.0), ("copy", 3.0)):
        set_costs(folder, config, ms=ms, macs=int(ms * 1e9))

    rows = api.leaderboard(folder).to_pandas().set_index("method")
    assert rows.pareto.to_dict() == {"per_frame": False, "interpolation": True, "copy": False}
    assert rows.gmacs.to_dict() == rows.ms.to_dict() == {"per_frame": 8, "interpolation": 2, "copy": 3}

    set_costs(folder, "copy", precision="fp16")
    assert api.leaderboard(folder).to_pandas().set_index("method").pareto["copy"]


def test_a_config_timed_on_two_machines_has_no_time(tmp_path):
    folder = run(replay_experiment(tmp_path)).path
    set_costs(folder, "copy", hardware=lambda rows: rows.video)
    rows = api.leaderboard(folder).to_records()
    assert [row["ms"] is None for row in rows] == [False, False, True]
    assert set(rows[2]["ms_by_hardware"]) == {"MVI_1", "MVI_2"}


def test_runs_on_other_frames_or_under_another_protocol_stand_apart(tmp_path):
    whole = run(replay_experiment(tmp_path), "whole")
    again = run(replay_experiment(tmp_path), "again")
    short = run(replay_experiment(tmp_path, datasets=[{"path": "data", "max_frames": 4}]), "short")
    coco = run(replay_experiment(tmp_path, datasets=[{"path": "data", "protocol": "coco"}]), "coco")

    rows = api.leaderboard(short.path, whole.path, again.path, coco.path).to_pandas()

    assert set(rows[rows.ranked].run) == {str(whole.path), str(again.path)}
    assert set(rows[~rows.ranked].reason) == {
        f"covers other frames or labels than {whole.path}",
        "scored under coco, not detrac",
    }


def test_a_detector_that_lacks_a_labelled_class_is_ranked_apart(tmp_path):
    write_vid(tmp_path / "data", "val/cars")
    write_vid(tmp_path / "data", "val/foxes", wnid="n02118333")
    labels_as_detections(read(tmp_path / "data")).to_parquet(tmp_path / "boxes.parquet")
    everything = {"kind": "replay", "path": "boxes.parquet"}
    detectors = {"all": everything, "cars": everything | {"classes": {"car": "car"}}}
    methods = [{"method": "per_frame", "detector": ["cars", "all"]}]

    board = run(write_yaml(tmp_path / "e.yaml", datasets=["data"], detectors=detectors, methods=methods)).leaderboard

    rows = board.to_records()
    assert [(row["detector"], row["ap"], row["ranked"]) for row in rows] == [("all", 1, True), ("cars", 0.5, False)]
    assert rows[1]["reason"].endswith("which score 0: fox")


def test_folders_that_are_not_runs_of_this_version(tmp_path):
    with pytest.raises(BadInput, match=r"it has no run\.json"):
        api.leaderboard(tmp_path)
    write(tmp_path / "run.json", '{"format_version": 99}')
    with pytest.raises(BadInput, match="needs a newer vodbench"):
        api.leaderboard(tmp_path)


def test_key_frames_that_are_paid_for_together_each_count_towards_a_replayed_detectors_share(tmp_path):
    methods = [{"method": "interpolation", "detector": "truth", "interval": 4, "keys": "adaptive", "easiness": 1000}]
    done = api.run(replay_experiment(tmp_path, frames=9, methods=methods), out=tmp_path / "run", workers=0)
    assert done.leaderboard.rows[0].untimed_share == pytest.approx(5 / 9)
