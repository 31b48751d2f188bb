import subprocess
import sys
import time

import effdet
import numpy as np
import pytest
import torch

from factories import boxes, dataset_of, read, video_of, vodbench, write, write_detrac, write_yaml
from vodbench import api
from vodbench.boxes import clip
from vodbench.detectors.efficientdet.architecture import Architecture
from vodbench.errors import BadInput
from vodbench.files import SHIPPED
from vodbench.hardware import Device
from vodbench.training.augment import Augmentation, augment
from vodbench.training.detection_loss import DetectionLoss
from vodbench.training.material import Material
from vodbench.training.parts.efficientdet import EfficientDetStep
from vodbench.weights import load_weights

STEP = {
    "train": "efficientdet",
    "out": "a.safetensors",
    "weights": "demo",
    "size": "256x128",
    "epochs": 1,
    "batch_size": 2,
    "lr": 1e-4,
    "validations": 1,
}


def recipe(folder, data, *steps, **more):
    return write_yaml(folder / "recipe.yaml", datasets=[str(data)], out="weights", steps=list(steps or [STEP]), **more)


def same_weights(a, b):
    first, second = load_weights(a)[0], load_weights(b)[0]
    return all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("seed", range(12))
def test_augmentation_moves_boxes_with_their_pixels(seed):
    image = np.zeros((300, 400, 3), np.uint8)
    image[110:170, 150:250] = 255
    settings = Augmentation(scale=(0.4, 1.6), zoom=0.5, colour=0.1)

    view = augment(
        image, np.array([[150.0, 110, 250, 170]]), settings, (256, 192), (256, 256), np.random.default_rng(seed)
    )

    rows, columns = np.nonzero(view.pixels[0].numpy() > 128)
    assert view.pixels.shape == (3, 256, 256)
    assert clip(view.xyxy, *view.extent)[0] == pytest.approx(
        [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1
    )


@pytest.fixture(scope="module")
def small_detector():
    torch.manual_seed(0)
    return Architecture(model="d0", size=(256, 128), anchor_scale=4).build(2).train()


def test_the_loss_is_effdets(small_detector):
    xyxy = torch.tensor(
        [[[20.3, 30.1, 90.2, 77.7], [200.1, 9.2, 207.3, 15.6]], [[50.2, 10.3, 190.7, 120.1], [-1.0] * 4]]
    )
    labels, x = torch.tensor([[1, 0], [0, -1]]), torch.randn(2, 3, 128, 256)

    torch.manual_seed(1)
    ours = DetectionLoss(small_detector)(
        small_detector(x), xyxy, labels, -torch.ones(2, 1, 4), torch.ones(2, 2, dtype=torch.bool)
    )
    torch.manual_seed(1)
    targets = {"bbox": xyxy[..., [1, 0, 3, 2]], "cls": torch.where(labels < 0, -1, labels + 1).float()}
    theirs = effdet.DetBenchTrain(small_detector)(x, targets)["loss"]

    assert ours.item() == pytest.approx(theirs.item(), rel=1e-4)


def test_ignored_regions_and_classes_that_a_data_set_lacks_teach_nothing(small_detector):
    heads = small_detector(torch.randn(2, 3, 128, 256))
    finest = heads[0][0]
    finest.retain_grad()
    left_half, known = torch.tensor([[[0.0, 0, 128, 128]]] * 2), torch.tensor([[True, True], [True, False]])

    DetectionLoss(small_detector)(
        heads, -torch.ones(2, 1, 4), -torch.ones(2, 1, dtype=torch.int64), left_half, known
    ).backward()

    taught = (finest.grad != 0).unflatten(1, (9, 2))  # image, anchor, class, row, column
    assert not taught[..., 4:12, 4:12].any() and taught[0, ..., 20:].all()
    assert taught[1, :, 0].any() and not taught[1, :, 1].any()


def test_samples_carry_the_ignored_regions(tmp_path):
    write_detrac(tmp_path, split="Train", images=6, regions=[(60, 0, 30, 16)])
    step = EfficientDetStep(**STEP | {"size": "192x128", "augment": {"flip": 0, "scale": (1, 1)}, "every": 2})
    part = step.build(Material.of([read(tmp_path)], 0))

    sample = part.sample(1, np.random.default_rng(0))

    assert part.sample_count == 3
    assert (sample["boxes"][0].tolist(), sample["ignored"][0].tolist()) == ([36, 40, 116, 100], [120, 0, 180, 32])


def test_validation_holds_out_whole_videos_or_the_end_of_the_only_one():
    videos = [video_of([boxes((0, 0, 9, 9))] * 20, f"v{n}") for n in range(10)]

    many, one = Material.of([dataset_of(*videos)], 0.2), Material.of([dataset_of(videos[0])], 0.2)

    assert (len(many.training), len(many.validation)) == (8, 2)
    assert not {clip.video.name for clip in many.training} & {clip.video.name for clip in many.validation}
    assert [(clip.start, clip.stop) for clip in (*one.training, *one.validation)] == [(0, 16), (16, 20)]
    assert one.training[0].frames(most=4).tolist() == [2, 6, 10, 14]


def test_learning_rates():
    drops = EfficientDetStep(**STEP | {"epochs": 7, "lr": 0.01, "lr_drops": [3, 6], "warmup": 0})
    cosine = EfficientDetStep(**STEP | {"lr": 1, "warmup": 0.1})
    assert [drops.lr_at(epoch / 7) for epoch in (0, 2.9, 3, 6.5)] == pytest.approx([1e-2, 1e-2, 1e-3, 1e-4])
    assert [cosine.lr_at(progress) for progress in (0, 0.5, 1)] == pytest.approx([0.05, 0.5, 0])


def test_a_coco_start_keeps_what_it_knows_of_a_matching_class(coco_checkpoint, scenes):
    step = EfficientDetStep(
        **STEP | {"weights": str(coco_checkpoint), "model": "d0", "size": "640x360", "anchor_scale": 2.5}
    )
    figures = step.build(Material.of([read(scenes, split="train")], 0.3)).validate(Device(threads=2))
    assert next(iter(figures.values())) > 0.5  # before any training


def test_training_learns_an_object_that_it_has_never_seen(tmp_path):
    import PIL.Image
    import PIL.ImageDraw

    write_detrac(tmp_path / "data", split="Train", frames=12, images=12)
    for frame, file in enumerate(sorted((tmp_path / "data").rglob("*.jpg"))):
        image = PIL.Image.new("RGB", (96, 64), "grey")
        PIL.ImageDraw.Draw(image).ellipse((22 + 4 * frame, 29, 37 + 4 * frame, 40), "purple")  # far inside its box
        image.save(file)
    step = STEP | {"size": "96x64", "epochs": 16, "batch_size": 4, "lr": 2e-3, "augment": {"scale": [0.9, 1.1]}}
    before = EfficientDetStep(**step).build(Material.of([read(tmp_path / "data")], 0.2)).validate(Device())

    (weights,) = api.train(recipe(tmp_path, tmp_path / "data", step, validation=0.2))

    assert before["data detrac AP"] < 0.5 < 0.9 < load_weights(weights)[1].validation["data detrac AP"]


def test_weights_describe_themselves_and_are_not_ranked_on_what_they_saw(tmp_path, scenes):
    second = STEP | {"out": "b.safetensors", "weights": "a.safetensors"}
    first_file, weights = api.train(recipe(tmp_path, scenes, STEP, second), out=tmp_path / "final.safetensors")
    experiment = write_yaml(
        tmp_path / "e.yaml",
        datasets=[{"path": str(scenes), "split": split} for split in ("train", "test")],
        detectors={"mine": {"weights": "final.safetensors"}},
        methods=[{"method": "per_frame", "detector": "mine"}],
    )

    on_train, on_test = api.run(experiment, out=tmp_path / "run", workers=0).leaderboard.to_records()

    card = load_weights(weights)[1]
    assert (first_file, weights) == (tmp_path / "a.safetensors", tmp_path / "final.safetensors")
    assert (card.architecture["size"], card.classes, len(card.recipe["steps"])) == ([256, 128], ("vehicle",), 2)
    assert [seen.frames for seen in card.trained_on].count(4) == 2  # of three videos, beside the demo's own
    assert not on_train["ranked"] and "trained on: MVI_rendered_train_" in on_train["reason"]
    assert on_test["ranked"] and on_test["notes"] == []


def test_a_renamed_copy_of_a_training_video_is_recognised(tmp_path):
    from vodbench.provenance import Provenance, SeenVideo

    write_detrac(tmp_path, "MVI_1", split="Train", images=6)
    write_detrac(tmp_path, "MVI_2", images=6)
    weights = Provenance(trained_on=[SeenVideo.of(read(tmp_path, split="train").videos[0], "train")])
    assert weights.seen_in(read(tmp_path)) == ["MVI_2"]


def test_a_killed_recipe_resumes_to_the_very_same_weights(tmp_path, scenes):
    steps = STEP, STEP | {"out": "b.safetensors", "weights": "a.safetensors", "epochs": 3, "checkpoint_seconds": 0}
    path = recipe(tmp_path, scenes, *steps)
    _, undisturbed = api.train(path, out=tmp_path / "undisturbed")

    with subprocess.Popen([sys.executable, "-m", "vodbench", "train", path]) as process:
        while not list(tmp_path.glob("weights/b.*.checkpoint")) and process.poll() is None:
            time.sleep(0.02)
        process.kill()
    resumed = vodbench("train", path)

    assert "a.safetensors is already trained" in resumed.stderr and "Resuming at epoch" in resumed.stderr
    assert same_weights(undisturbed, tmp_path / "weights/b.safetensors")
    assert not list(tmp_path.glob("weights/*.checkpoint"))


def test_a_changed_recipe_trains_again_and_keeps_the_earlier_weights(tmp_path, scenes):
    (weights,) = api.train(recipe(tmp_path, scenes))
    earlier = weights.read_bytes()

    api.train(recipe(tmp_path, scenes, seed=1))

    (kept,) = (tmp_path / "weights/superseded").iterdir()
    assert kept.read_bytes() == earlier and not same_weights(kept, weights)


def test_two_cpu_workers_train_through_ray(tmp_path, scenes):
    done = vodbench("train", recipe(tmp_path, scenes, STEP | {"epochs": 2}), "--workers", 2)

    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    state, card = load_weights(tmp_path / "weights/a.safetensors")
    start = load_weights(SHIPPED / "demo_detector.safetensors")[0]
    steps = state["backbone.bn1.num_batches_tracked"] - start["backbone.bn1.num_batches_tracked"]
    assert steps == 4  # 16 samples, at two for each of two workers
    assert card.validation and done.stdout.strip().endswith("a.safetensors")


def test_a_broken_image_that_one_worker_meets_stops_both_with_one_message(tmp_path):
    write_detrac(tmp_path / "data", split="Train", images=6)
    write(tmp_path / "data/Insight-MVT_Annotation_Train/MVI_1/img00002.jpg", "junk")

    done = vodbench("train", recipe(tmp_path, tmp_path / "data"), "--workers", 2)

    assert done.returncode == 2 and "Traceback" not in done.stderr + done.stdout
    assert "img00002.jpg: not a readable image" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"train": "yolo"}, "step 1: train: unknown part 'yolo'"),
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"out": "../a.safetensors"}, "out: String should match"),
        ({"weights": "gone.pth"}, "gone.pth: no such file"),
        ({"lr": 1e30, "optimizer": "sgd"}, "lower 'lr'"),
    ],
)
def test_faulty_recipes_are_refused(tmp_path, scenes, change, message):
    with pytest.raises(BadInput, match=message):
        api.train(recipe(tmp_path, scenes, STEP | change))
    assert not list(tmp_path.glob("weights/*.safetensors"))


def test_the_test_split_and_broken_images_are_refused(tmp_path):
    write_detrac(tmp_path / "data", images=6)
    with pytest.raises(BadInput, match="only the split 'test'"):
        api.train(recipe(tmp_path, tmp_path / "data"))
    write_detrac(tmp_path / "data", "MVI_2", split="Train", images=6)
    write(tmp_path / "data/Insight-MVT_Annotation_Train/MVI_2/img00002.jpg", "junk")
    with pytest.raises(BadInput, match=r"img00002\.jpg: not a readable image"):
        api.train(recipe(tmp_path, tmp_path / "data"))


def test_several_data_sets_train_one_detector(real_data, tmp_path):
    datasets = [{"path": str(real_data / folder), "max_frames": 3} for folder in ("UA-DETRAC", "PETS09")]
    (weights,) = api.train(write_yaml(tmp_path / "r.yaml", datasets=datasets, steps=[STEP]), out=tmp_path)
    card = load_weights(weights)[1]
    assert card.classes == ("vehicle", "pedestrian")
    assert list(card.validation) == ["UA-DETRAC detrac AP", "PETS09 coco AP", "PETS09 AP50"]
