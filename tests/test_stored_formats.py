"""What a release has stored opens whole in every later one."""

import shutil

import pytest

from conftest import CHECKOUT
from factories import replay_experiment
from vodbench import api


def test_a_run_of_format_1(tmp_path):
    old = tmp_path / "old"
    shutil.unpack_archive(CHECKOUT / "tests/stored/run_format_1.zip", old)
    new = api.run(replay_experiment(tmp_path), out=tmp_path / "new", workers=0)

    rows = api.leaderboard(old, new.path).to_pandas()

    assert rows.ranked.all() and rows.groupby("config").ap.nunique().tolist() == [1, 1, 1]
    assert api.check(new.path, baseline=old).faults == []
    assert api.report(old, out=tmp_path / "page.html").stat().st_size
    assert api.score(tmp_path / "data", api.export(old, format="coco", out=tmp_path / "r.json"))["ap"] == 1
    again = api.run(tmp_path / "experiment.yaml", out=old, workers=0)
    assert [row.ap for row in again.leaderboard.rows] == pytest.approx([row.ap for row in new.leaderboard.rows])
