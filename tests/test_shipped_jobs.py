"""The recipes and experiments in jobs/, made small."""

import pytest
import yaml

from conftest import CHECKOUT
from factories import read, write_yaml
from vodbench import api
from vodbench.experiment import read_experiment
from vodbench.files import SHIPPED
from vodbench.training.recipe import read_recipe
from vodbench.weights import load_weights

RECIPES, EXPERIMENTS = CHECKOUT / "jobs/recipes", CHECKOUT / "jobs/experiments"


@pytest.mark.parametrize(
    ("name", "folder", "experiments"),
    [
        ("ua_detrac", "UA-DETRAC", ["ua_detrac", "salisa_baselines", "salisa_alpha"]),
        ("imagenet_vid", "ILSVRC2015", ["imagenet_vid", "salisa_tau"]),
    ],
)
def test_a_papers_recipe_and_experiments_run_on_a_few_real_frames(
    real_data, coco_checkpoint, tmp_path, name, folder, experiments
):
    """Every step runs as written, but briefly, and with a small D0 for each size of EfficientDet."""
    datasets = [{"path": str(real_data / folder), "split": "train", "max_frames": 3}]
    steps = yaml.safe_load((RECIPES / f"{name}.yaml").read_text())["steps"]
    for step in steps:
        step |= {"epochs": 1, "batch_size": 2, "validations": 1}
        if step["train"] == "efficientdet":
            step |= {"model": "d0", "size": "256x128"}
            step |= {"weights": str(coco_checkpoint)} if step["weights"] == "coco" else {}

    files = api.train(write_yaml(tmp_path / "r.yaml", datasets=datasets, steps=steps), out=tmp_path / "weights" / name)

    assert load_weights(files[1])[1].classes == read(real_data / folder).classes
    for experiment in experiments:
        content = yaml.safe_load((EXPERIMENTS / f"{experiment}.yaml").read_text())
        content["methods"] = [entry | ({"interval": 2} if "interval" in entry else {}) for entry in content["methods"]]
        content["detectors"] = {key: d | {"backend": "torch"} for key, d in content["detectors"].items()}
        file = write_yaml(tmp_path / "jobs/experiments/e.yaml", datasets=datasets, **content)

        done = api.run(file, out=tmp_path / experiment, workers=0)

        rows = done.leaderboard.to_pandas()
        assert not done.failures and len(rows) >= 4 and (rows.frames == 3).all()
        assert rows.reason.str.contains("trained on").all()
        assert set(rows.protocol) == {content.get("protocol", read(real_data / folder).protocol)}


def test_recipes_write_the_files_that_experiments_name():
    written = {str(step.file) for path in RECIPES.glob("*.yaml") for step in read_recipe(path, [CHECKOUT]).steps}
    named = set()
    for experiment in (read_experiment(path, [CHECKOUT]) for path in EXPERIMENTS.glob("*.yaml")):
        named |= {detector.weights for detector in experiment.detectors.values() if hasattr(detector, "weights")}
        named |= {str(file) for c in experiment.configs if (file := c.weights_file) and file.parent != SHIPPED}
    assert named and named <= written


def test_shipped_weights_are_small_saw_only_rendered_training_scenes_and_have_their_recipe():
    files = list(SHIPPED.glob("*.safetensors"))
    assert 0 < sum(file.stat().st_size for file in files) < 25e6
    for file in files:
        card = load_weights(file)[1]
        assert all(seen.name.startswith("MVI_rendered_train_") for seen in card.trained_on)
        assert card.recipe["steps"] == [step.written for step in read_recipe(RECIPES / f"{file.stem}.yaml").steps]
