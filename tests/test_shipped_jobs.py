"""The recipes and experiments in jobs/, made small."""

import pytest
import yaml

from conftest import CHECKOUT
from factories import random_rcnn, read, write, write_yaml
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


def test_the_lattice_papers_recipe_and_experiments_run_small(scenes, tmp_path):
    """On VID's and DET's layouts. The ablations' steps that differ only in a size share one file."""
    root = write_imagenet(tmp_path / "ILSVRC2015", read(scenes).videos[1])
    recipe = yaml.safe_load((RECIPES / "imagenet_vid_lattice.yaml").read_text())
    datasets = [entry | {"path": str(root)} for entry in recipe["datasets"]]
    trained = {"small-small", "large-large"}
    steps = [step for step in recipe["steps"] if step["out"].split(".")[0] in trained or not is_a_size(step["out"])]
    for step in steps:
        step |= {"epochs": 1, "batch_size": 2, "frames_per_video": 2, "validations": 1, "imagenet": False}
        if step["train"] == "torchvision":
            step |= {"model": "fasterrcnn_resnet50_fpn", "size": "160x96", "weights": str(random_rcnn(tmp_path))}
            del step["imagenet"]
        elif step["train"] == "lattice":
            step |= {"size": 128, "gap": [1, 2], "objects": 2}
            step |= {} if step["out"] == "pru.safetensors" else {"detector": None}
        else:
            step |= {"network": "resnet18"}
    weights = tmp_path / "weights/imagenet_vid_lattice"

    api.train(write_yaml(tmp_path / "r.yaml", datasets=datasets, steps=steps, validation=0), out=weights, workers=0)

    card = load_weights(weights / "faster-rcnn.safetensors")[1]
    assert len(card.classes) == 30 and {"still", "s0"} <= {seen.name for seen in card.trained_on}
    for step in recipe["steps"]:
        if not (weights / step["out"]).exists():
            (weights / step["out"]).symlink_to("small-small.safetensors")
    for file in sorted(EXPERIMENTS.glob("lattice_*.yaml")):
        content = yaml.safe_load(file.read_text())
        content["methods"] = [entry | {"interval": 4} for entry in content["methods"]]
        content["detectors"]["frcnn"] |= {"max_detections": 3, "backend": "torch"}
        small = write_yaml(tmp_path / "jobs/experiments" / file.name, **content)

        done = api.run(small, data=root, out=tmp_path / file.stem, workers=0)

        rows = done.leaderboard.to_pandas()
        assert not done.failures and len(rows) >= 3 and (rows.frames == 5).all()
        assert all("stage1" in by_source for by_source in rows[rows.method == "lattice"].by_source)


def is_a_size(name):
    return name.startswith(("small", "medium", "large"))


def write_imagenet(root, video):
    for folder, names in {"VID/train/s0": range(5), "VID/val/v0": range(4, 9), "DET/train": ["still"]}.items():
        for place, index in enumerate(names):
            name, frame = (index, 0) if index == "still" else (f"{place:06d}", index)
            x1, y1, x2, y2 = video.labels.in_frame(frame).xyxy[0].round().astype(int)
            box = f"<bndbox><xmin>{x1}</xmin><ymin>{y1}</ymin><xmax>{x2}</xmax><ymax>{y2}</ymax></bndbox>"
            write(
                root / f"Annotations/{folder}/{name}.xml",
                "<annotation><size><width>960</width><height>540</height></size>"
                f"<object><trackid>0</trackid><name>n02958343</name>{box}</object></annotation>",
            )
            write(root / f"Data/{folder}/{name}.JPEG", video.images.file(frame).read_bytes())
    return root


def test_recipes_write_the_files_that_experiments_name():
    written = {str(step.file) for path in RECIPES.glob("*.yaml") for step in read_recipe(path, [CHECKOUT]).steps}
    named = set()
    for experiment in (read_experiment(path, [CHECKOUT]) for path in EXPERIMENTS.glob("*.yaml")):
        named |= {detector.weights for detector in experiment.detectors.values() if hasattr(detector, "weights")}
        named |= {str(file) for config in experiment.configs for file in config.weights_files.values()}
    assert named & written and named <= written | set(map(str, SHIPPED.iterdir()))


def test_shipped_weights_are_small_saw_only_rendered_training_scenes_and_have_their_recipe():
    files = list(SHIPPED.glob("*.safetensors"))
    assert 0 < sum(file.stat().st_size for file in files) < 25e6
    for file in files:
        card = load_weights(file)[1]
        assert all(seen.name.startswith("MVI_rendered_train_") for seen in card.trained_on)
        assert card.recipe["steps"] == [step.written for step in read_recipe(RECIPES / f"{file.stem}.yaml").steps]
