import json
import tarfile

import pandas as pd
import pytest

from factories import COLUMNS, labels_as_detections, read, vodbench, write, write_detrac, write_vid
from vodbench import api
from vodbench.errors import BadInput


def test_vid_val_equals_fgfa(real_data, tmp_path):
    with tarfile.open(real_data / "vid-val" / "ILSVRC2015-labels.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((real_data / "vid-val" / "expected.json").read_text())

    scores = api.score(tmp_path, real_data / "vid-val" / "detections.txt.xz")

    assert (scores["protocol"], scores["videos"], scores["frames"]) == ("vid", 555, 176_126)
    for key in ("ap", "subsets", "per_class"):
        assert scores[key] == pytest.approx(expected[key], abs=1e-9)


def test_spotnet_on_detrac_equals_the_reference(real_data):
    expected = json.loads((real_data / "detrac-test" / "expected.json").read_text())
    scores = api.score(real_data / "detrac-test" / "labels", real_data / "detrac-test" / "spotnet")
    for key in ("ap", "subsets", "frames"):
        assert scores[key] == pytest.approx(expected[key], abs=1e-6)


def test_detr_on_pets09(real_data):
    scores = api.score(real_data / "PETS09", real_data / "detections" / "pets09-test-detr.parquet")
    assert scores["ap"] == pytest.approx(0.3869, abs=5e-5)
    assert scores["subsets"]["small"] is None


@pytest.mark.parametrize("protocol", ["vid", "detrac", "coco"])
@pytest.mark.parametrize("folder", ["PETS09", "ILSVRC2015", "UA-DETRAC"])
def test_real_labels_score_1(real_data, tmp_path, folder, protocol):
    labels_as_detections(read(real_data / folder)).to_parquet(tmp_path / "labels.parquet")
    assert api.score(real_data / folder, tmp_path / "labels.parquet", protocol=protocol)["ap"] == pytest.approx(1)


@pytest.fixture
def data(tmp_path):
    for name in ("MVI_1", "MVI_2"):
        write_detrac(tmp_path / "data", name, frames=2)
    return tmp_path / "data"


def test_a_detrac_submission_where_an_empty_file_found_nothing(data, tmp_path):
    write(tmp_path / "boxes" / "MVI_1_Det_Mine.txt", "2,1,14,20,40,30,0.5\n1,1,10,20,40,30,0.7\n")
    with pytest.raises(BadInput, match="has nothing for 1 of the 2 videos: MVI_2"):
        api.score(data, tmp_path / "boxes")
    assert api.score(data, tmp_path / "boxes", videos=["MVI_1"])["ap"] == 1
    assert api.score(data, tmp_path / "boxes", allow_missing=True)["ap"] == 0.5

    write(tmp_path / "boxes" / "MVI_2.TXT", "")
    assert api.score(data, tmp_path / "boxes")["ap"] == 0.5


def test_boxes_after_the_last_label_are_false_with_or_without_images(tmp_path):
    found = write(tmp_path / "MVI_1.txt", "1,1,10,20,40,30,0.5\n3,1,10,20,40,30,0.9\n")
    write_detrac(tmp_path / "bare", frames=1)
    write_detrac(tmp_path / "whole", frames=1, images=3)
    write_detrac(tmp_path / "short", frames=1, images=2)

    assert api.score(tmp_path / "bare", found) == api.score(tmp_path / "whole", found)
    assert api.score(tmp_path / "bare", found)["ap"] == 0.5
    with pytest.raises(BadInput, match="that video has 2 frames"):
        api.score(tmp_path / "short", found)


def test_a_vid_submission_follows_the_frame_list(tmp_path):
    write_vid(tmp_path, "val/a", frames=1)
    write_vid(tmp_path, "val/b", frames=1, wnid="n02691156")
    found = write(tmp_path / "found.txt", "1 1 0.9 10 20 50 60\n2 7 0.9 10 20 50 60\n")
    with pytest.raises(BadInput, match=r"ImageSets/VID/val\.txt, which the data set lacks"):
        api.score(tmp_path, found)

    write(tmp_path / "ImageSets/VID/val.txt", "b/000000 1\r\na/000000 2\r\n")
    assert api.score(tmp_path, found)["ap"] == 1
    for line, message in (("3 1 1 1 1 2 2", "no such frame index"), ("1 0 1 1 1 2 2", "class ids run from 1 to 30")):
        with pytest.raises(BadInput, match=f"line 1: .*{message}"):
            api.score(tmp_path, write(found, line))


def test_parquet_in_other_types_and_orders(data, tmp_path):
    rows = labels_as_detections(read(data)).iloc[::-1].assign(label="Vehicle", extra=1)
    rows.astype({"video": "category", "frame": "float32", "x1": "int16", "score": "float32"}).to_parquet(
        tmp_path / "a.parquet"
    )
    (tmp_path / "each").mkdir()
    for name, part in rows.groupby("video"):
        part.to_parquet(tmp_path / "each" / f"{name}.parquet")

    assert api.score(data, tmp_path / "a.parquet")["ap"] == api.score(data, tmp_path / "each")["ap"] == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "vehicel"}, "unknown class 'vehicel'; did you mean 'vehicle'"),
        ({"video": "MVI_9"}, "unknown video 'MVI_9'"),
        ({"frame": -1}, "frames count from 0"),
        ({"frame": 5000}, "frame 5000 of MVI_1"),
        ({"frame": 0.5}, "truncated"),
        ({"score": float("nan")}, "row 0: score is missing or NaN"),
        ({"x2": 1.0}, "are they a width and height"),
        ({"config": ["a", "a", "b", "b"]}, "mixes the boxes of several configs"),
    ],
)
def test_faulty_parquet_is_refused(data, tmp_path, change, message):
    labels_as_detections(read(data)).assign(**change).to_parquet(tmp_path / "bad.parquet")
    with pytest.raises(BadInput, match=f"bad.parquet.*{message}"):
        api.score(data, tmp_path / "bad.parquet")


def test_a_file_with_no_rows_or_too_few_columns(data, tmp_path):
    pd.DataFrame([], columns=COLUMNS).to_parquet(tmp_path / "none.parquet")
    assert api.score(data, tmp_path / "none.parquet", allow_missing=True)["ap"] == 0
    pd.DataFrame({"video": ["MVI_1"]}).to_parquet(tmp_path / "few.parquet")
    with pytest.raises(BadInput, match="has no column frame"):
        api.score(data, tmp_path / "few.parquet")


def test_the_command_prints_only_json_or_one_line_of_error(data, tmp_path):
    labels_as_detections(read(data)).to_parquet(tmp_path / "boxes.parquet")

    good = vodbench("score", "--data", data, "--detections", tmp_path / "boxes.parquet", "--protocol", "coco", "--json")
    text = vodbench("score", "--data", data, "--detections", tmp_path / "boxes.parquet")
    bad = vodbench("score", "--data", data, "--detections", tmp_path / "gone.parquet")

    assert json.loads(good.stdout)["subsets"] == pytest.approx(
        {"ap50": 1, "ap75": 1, "small": None, "medium": 1, "large": None}
    )
    assert text.stdout.splitlines()[1].split() == ["AP", "100.00"]
    assert (bad.returncode, bad.stdout) == (2, "")
    assert bad.stderr == f"error: {tmp_path}/gone.parquet: no such file or folder\n"


def test_an_empty_file_is_a_result_only_if_it_names_its_video(tmp_path):
    write_detrac(tmp_path / "data")
    assert api.score(tmp_path / "data", write(tmp_path / "MVI_1.txt", ""))["ap"] == 0
    with pytest.raises(api.BadInput, match=r"results\.csv: is empty"):
        api.score(tmp_path / "data", write(tmp_path / "results.csv", ""))
