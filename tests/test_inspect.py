import json
import shutil

import pytest

import formats
from factories import vodbench, write, write_detrac, write_mot
from vodbench import api


def places(found):
    return {(problem["kind"], problem["frame"], problem["track"]) for problem in found["problems"]}


def test_contents_of_a_clean_data_set(tmp_path):
    formats.cvat(tmp_path / "data")

    done = vodbench("inspect", "--data", tmp_path / "data", "--json", "--out", tmp_path / "page.html")

    found = json.loads(done.stdout)
    facts = [found[key] for key in ("format", "videos", "frames", "boxes", "tracks", "classes", "problems")]
    assert facts == ["cvat", 1, 6, 8, 2, ["car"], []]
    assert found["entries_per_second"] == pytest.approx(1 / (6 / 25))
    assert found["sizes"] == {"small": 0, "medium": 1, "large": 0} and found["motion"]["slow"] == 3 / 8
    assert [found["distributions"]["track_frames"][mark] for mark in ("min", "max")] == [3, 5]
    assert "Ceiling" in (tmp_path / "page.html").read_text()


def test_each_label_problem_is_found_at_its_place(tmp_path):
    content = formats.coco_content()
    content["videos"][0] |= {"width": 160, "height": 128}
    steady = [(frame, 4, 0, [4 + frame, 80, 9, 9]) for frame in range(3)]
    more = [(0, 2, 0, [5, 5, 0, 9]), (1, 3, 0, [170, 5, 9, 9]), (1, 8, 0, [14, 20, 40, 32]), *steady]
    more += [(3, 4, 0, [60, 80, 9, 9]), (0, 5, 0, [70, 0, 9, 9]), (3, 5, 0, [70, 0, 9, 9]), (4, 5, 5, [70, 0, 9, 9])]
    more += [(frame, 6, 0, [20 * frame, 110, 9, 9]) for frame in range(6)]  # fast, but steadily so
    content["annotations"] += [
        {"image_id": 50 - frame, "instance_id": track, "category_id": kind, "bbox": box}
        for frame, track, kind, box in more
    ]

    assert places(api.inspect(write(tmp_path / "labels.json", json.dumps(content)))) == {
        ("empty_box", 0, 2),
        ("outside_frame", 1, 3),
        ("duplicate_box", 1, 8),
        ("track_jump", 3, 4),
        ("track_gap", 3, 5),
        ("class_change", 4, 5),
    }


def test_missing_repeated_and_damaged_images(tmp_path):
    formats.detrac(tmp_path)
    images = sorted((tmp_path / formats.NAME).iterdir())
    shutil.copy(images[0], images[1])
    images[3].unlink()
    write(images[5], "not an image")
    assert places(api.inspect(tmp_path)) == {
        ("repeated_image", 1, None),
        ("missing_image", 3, None),
        ("unreadable_image", 5, None),
    }


def test_a_video_in_two_splits_under_another_name(tmp_path):
    for folder, rows in (("train/a", "1,1,1,1,9,9\n"), ("train/b", "1,1,5,5,9,9\n"), ("test/b", "1,1,1,1,9,9\n")):
        write_mot(tmp_path / folder, rows)
    (problem,) = api.inspect(tmp_path)["problems"]
    assert (problem["video"], problem["message"]) == ("b", "it is also in the split 'train', as a")


def test_the_ceiling_of_steady_motion(tmp_path):
    """A box of 40 pixels that moves 4 a frame keeps IoU 0.7 for one frame."""
    write_detrac(tmp_path, frames=64)
    ceiling = api.inspect(tmp_path)["ceiling"]
    copy, kalman, interpolation = (dict(zip(ceiling["intervals"], aps, strict=True)) for aps in ceiling["ap"].values())
    assert copy[2] == 1 > 0.5 > copy[4] > copy[8] and kalman[4] > 0.9 and interpolation[8] == 1


def test_the_quirks_of_the_real_data(real_data):
    assert api.inspect(real_data / "ILSVRC2015", split="train")["problem_counts"]["repeated_image"] == 11
    (missing,) = (p for p in api.inspect(real_data / "UA-DETRAC")["problems"] if p["kind"] == "missing_image")
    assert missing["frame"] == 9 and "654 after it" in missing["message"]
