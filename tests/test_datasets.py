import shutil

import pytest

from factories import read, write, write_detrac, write_image, write_mot, write_vid
from vodbench.errors import BadInput

MOT15 = "1,4,11,21,30,60,1,-1,-1,-1\n3,4,13.5,21,30,60,1,-1,-1,-1\n"


def test_detrac_is_read_as_distributed(tmp_path):
    write_detrac(tmp_path, "MVI_1", frames=3, images=5, regions=[(1, 2, 3, 4)])
    write_detrac(tmp_path, "MVI_2", split="Train")

    dataset = read(tmp_path)
    (video,) = dataset.videos

    assert (dataset.format, dataset.split, dataset.protocol, dataset.origin) == (
        "ua-detrac",
        "test",
        "detrac",
        "labelled",
    )
    assert (video.length, video.width, video.height, video.weather) == (5, 96, 64, "sunny")  # images outlast labels
    assert video.labels.in_frame(1).xyxy.tolist() == [[14, 20, 54, 50]]
    assert video.ignored_regions.tolist() == [[1, 2, 4, 6]]
    assert video.frame(4).pixels.shape == (64, 96, 3)
    assert [video.name for video in read(tmp_path, split="train").videos] == ["MVI_2"]


def test_detrac_uploads_with_doubled_folders_and_v3_labels(tmp_path):
    labels = write_detrac(tmp_path / "DETRAC-Train-Annotations-XML", frames=2, split="Train")
    write(tmp_path / "DETRAC-Train-Annotations-XML-v3" / "MVI_1_v3.xml", labels.read_text())
    write(tmp_path / "__MACOSX" / "MVI_1.xml", "junk")
    for name in ("img00001.JPG", "img00002.JPG"):
        write_image(tmp_path / "DETRAC-Images" / "DETRAC-Images" / "MVI_1" / name)

    (video,) = read(tmp_path).videos

    assert (video.name, len(video.require_images().names)) == ("MVI_1", 2)


def test_vid_finds_train_snippets_in_their_batches(tmp_path):
    write_vid(tmp_path / "ILSVRC2015", "val/s0")
    write_vid(tmp_path / "ILSVRC2015", "train/batch0/s1", frames=2, wnid="n02391049")

    val, train = read(tmp_path), read(tmp_path, split="train")

    assert val.videos[0].labels.in_frame(2).xyxy.tolist() == [[12, 20, 52, 60]]
    assert (val.labelled_classes(), val.videos[0].labels.tracks.tolist()) == (["car"], [3, 3, 3])
    assert (train.videos[0].name, train.videos[0].length, train.labelled_classes()) == ("s1", 2, ["zebra"])


@pytest.mark.parametrize(
    "text",
    [
        MOT15,
        "\ufeff" + MOT15.replace("\n", "\r\n"),
        "\n" + MOT15.replace("\n", "\n\n") + ",,,,,,,,,\n",
        MOT15.replace(",", " \t"),
        MOT15.replace(",", ", "),
        MOT15.replace(",", ";").replace(".", ","),
        "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n" + MOT15,
        "".join(reversed(MOT15.splitlines(keepends=True))),
        '"1","4","11","21","30","60"\n3.0,4.0,1.35e1,21,30,60',
    ],
    ids=["clean", "windows", "blank lines", "white space", "padded", "decimal comma", "header", "reversed", "quoted"],
)
def test_mot_text_as_people_save_it(tmp_path, text):
    write_mot(tmp_path / "test" / "caméra 1", text)

    (video,) = read(tmp_path).videos

    assert (video.name, video.length, video.fps) == ("caméra 1", 3, 7)
    assert video.labels.frames.tolist() == [0, 2]
    assert video.labels.xyxy.tolist() == [[10, 20, 40, 80], [12.5, 20, 42.5, 80]]


def test_mot17_scores_only_flagged_pedestrians(tmp_path):
    write_mot(tmp_path, "1,1,1,1,9,9,1,1,1\n1,2,1,1,9,9,0,1,1\n1,3,1,1,9,9,0,7,1\n1,4,1,1,9,9,0,3,1\n")

    (video,) = read(tmp_path).videos

    assert video.labels.tracks.tolist() == [1]
    assert video.unscored.labels.tolist() == [0, 1, 0]  # only the static person excuses a detection


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n0,1,1,1,9,9\n", "gt.txt, line 2: frames count from 1"),
        (MOT15 + "4,1,1,1,9,9,1,-1,-1,-1\n", "line 3: the video ends at frame 3"),
        ("1,1,1,1,9,9\n\n2,1,nan,1,9,9\n", "line 3: a value is not a finite number"),
        ("1,1,1,1,9,9\n2,1,abc,1,9,9\n", "line 2: could not convert string 'abc'"),
        ("1,1,1,1,9,9\n2,1,1,1\n", "line 2: the number of columns changed"),
        ("Not found", "line 1: could not convert"),
        ("1,1,1,1\n", "line 1: expected the columns"),
        ("1,1,1,1,-9,9\n", "negative"),
        ("1.5,1,1,1,9,9\n", "frame is not a whole number"),
        ("frame,id,x1,y1,x2,y2\n1,1,1,1,9,9\n", "'x2' stands where this format has width"),
        (("# caméra\n" + MOT15).encode("cp1252"), "save it as UTF-8"),
        ("1;1;1.234;1,5;9;9\n", "either may mark thousands"),
    ],
)
def test_faulty_mot_text_is_refused_with_its_place(tmp_path, text, message):
    write_mot(tmp_path, text)
    with pytest.raises(BadInput, match=message):
        read(tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('left="14"', 'left="x"', r"MVI_1.xml, line 5: <box>: left is 'x'"),
        ('left="14"', 'left="NaN"', "not a number"),
        ('num="1"', 'num="0"', "frames count from 1"),
        ("</sequence>", "", "not valid XML"),
    ],
)
def test_faulty_detrac_labels_are_refused(tmp_path, old, new, message):
    labels = write_detrac(tmp_path)
    write(labels, labels.read_text().replace(old, new))
    with pytest.raises(BadInput, match=message):
        read(tmp_path)


def test_faulty_vid_labels_are_refused(tmp_path):
    write_vid(tmp_path, wnid="n000")
    with pytest.raises(BadInput, match=r"000000\.xml.*'n000' is not one of"):
        read(tmp_path)
    (tmp_path / "Annotations/VID/val/s0/000001.xml").unlink()
    with pytest.raises(BadInput, match="labels of frame 1 are missing"):
        read(tmp_path)


def test_choosing_videos_frames_and_rate(tmp_path):
    for name in ("MVI_1", "MVI_21", "MVI_22"):
        write_detrac(tmp_path, name)

    dataset = read(tmp_path, videos=["MVI_2*"], max_frames=2, fps=10)

    assert [(video.name, video.length, len(video.labels)) for video in dataset.videos] == [
        ("MVI_21", 2, 2),
        ("MVI_22", 2, 2),
    ]
    assert dataset.videos[0].frame(1).time_s == 0.1
    with pytest.raises(BadInput, match="unknown video 'MVI_23'"):
        read(tmp_path, videos=["MVI_23"])
    with pytest.raises(BadInput, match="no labels for the split 'val', only for: test"):
        read(tmp_path, split="val")


def test_folders_that_are_not_one_data_set(tmp_path):
    with pytest.raises(BadInput, match="holds no data set"):
        read(tmp_path)
    write_detrac(tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    with pytest.raises(BadInput, match="are both the video MVI_1"):
        read(tmp_path)
    shutil.rmtree(tmp_path / "b")
    write_vid(tmp_path / "b")
    with pytest.raises(BadInput, match="several data sets"):
        read(tmp_path)


def test_a_missing_or_damaged_image_is_named(tmp_path):
    write_detrac(tmp_path, frames=5, images=3)
    video = read(tmp_path).videos[0]
    with pytest.raises(BadInput, match=r"2 of the 5 images are missing, the first being img00004\.jpg"):
        video.require_images()

    image = video.images.file(1)
    write(image, image.read_bytes()[:-40])
    with pytest.raises(BadInput, match=r"img00002\.jpg: not a readable image"):
        video.frame(1).decode()
    write_image(image, size=(10, 10))
    with pytest.raises(BadInput, match="is 10x10, but its video is 96x64"):
        video.frame(1).decode()


def test_rendered_scenes_are_called_rendered(scenes):
    dataset = read(scenes)
    assert (dataset.origin, [video.length for video in dataset.videos]) == ("rendered", [9, 9])


@pytest.mark.parametrize(
    ("folder", "facts"),
    [
        ("PETS09", ("motchallenge", "test", 240, 768)),
        ("PETS09/train", ("motchallenge", "train", 500, 768)),
        ("ILSVRC2015", ("imagenet-vid", "val", 144, 1280)),
        ("UA-DETRAC", ("ua-detrac", "train", 664, 960)),
    ],
)
def test_real_data_sets(real_data, folder, facts):
    dataset = read(real_data / folder)
    (video,) = dataset.videos
    assert (dataset.format, dataset.split, video.length, video.frame(0).pixels.shape[1]) == facts
    assert dataset.name == folder.split("/")[0]
