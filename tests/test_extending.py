"""The examples of docs/extending.md, as they are written there."""

import pickle
import re
import shutil

import pytest

from conftest import CHECKOUT
from factories import table, write, write_yaml
from vodbench import api
from vodbench.errors import BadInput
from vodbench.plugins import Plugin


def write_examples(folder):
    page = (CHECKOUT / "docs/extending.md").read_text()
    for name, text in re.findall(r"```\w+\n# (\S+)\n(.*?)```", page, re.DOTALL):
        write(folder / name, text)


def test_the_examples_train_run_and_go_stale_when_edited(scenes, tmp_path):
    write_examples(tmp_path)

    def run():
        done = api.run(tmp_path / "experiment.yaml", data=scenes, out=tmp_path / "run", workers=0)
        assert not done.failures
        return {row.config: row for row in done.leaderboard.rows}

    api.train(tmp_path / "recipe.yaml", data=scenes, workers=0)
    before = run()
    edited = (tmp_path / "my_method.py").read_text().replace('"held"', '"kept"')  # of the same size
    write(tmp_path / "my_method.py", edited)
    after = run()

    eager, lazy = (before[f"my_method:OnChange detector=demo_light change={change}"] for change in (1.0, 4.0))
    assert len(before) == 7 and eager.gmacs > lazy.gmacs and not lazy.macs_complete
    assert before["my_method:OnChange detector=bright[level=150] change=1.0"].gmacs is None
    assert "drift" in next(row for row in before.values() if row.interval).found.stage_ms
    assert set(table(tmp_path / "run", "frames").source) == {"key", "kept", "drifted"}
    assert [name for name in before if before[name].ms == after[name].ms] == [n for n in before if "Drift" in n]


@pytest.mark.parametrize(
    ("method", "source", "message"),
    [
        ("absent:Mine", "", "there is no module absent"),
        ("broken:Mine", "import os\nos.nothing", r"broken.py, line 2: cannot be imported: AttributeError"),
        ("other:Mien", "class Mine: ...", "unknown class 'Mien'; did you mean 'Mine'"),
        ("plain:Mine", "class Mine: ...", "must be a dataclass"),
        ("../up:Mine", "", "expected a module and a class"),
    ],
)
def test_a_faulty_module_is_named(scenes, tmp_path, method, source, message):
    if source:
        write(tmp_path / f"{method.partition(':')[0]}.py", source)
    with pytest.raises(BadInput, match=message):
        api.run(write_yaml(tmp_path / "e.yaml", methods=[{"method": method, "detector": "demo_light"}]), data=scenes)


def test_a_module_travels_with_what_it_imports(tmp_path):
    write(tmp_path / "a/travelling/__init__.py", "")
    write(
        tmp_path / "a/travelling/main.py",
        "from .part import SPEED\nimport beside\nclass Mine:\n  speed = SPEED * beside.BY",
    )
    write(tmp_path / "a/travelling/part.py", "SPEED = 3")
    write(tmp_path / "a/beside.py", "BY = 2")
    sent = pickle.dumps(first := Plugin.find("travelling.main:Mine", tmp_path / "a"))
    write(tmp_path / "a/beside.py", "BY = 5")
    second = Plugin.find("travelling.main:Mine", tmp_path / "a")
    shutil.rmtree(tmp_path / "a")

    assert first.digest != second.digest and (pickle.loads(sent).load().speed, second.load().speed) == (6, 15)
