import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import formats
from factories import read, write, write_mot, write_yaml
from formats import DATASETS, FOUND, FRAMES, NAME, found_table
from vodbench import api
from vodbench.errors import BadInput


@pytest.fixture(scope="module")
def expected():
    """From pycocotools."""
    content = formats.coco_content()
    for annotation in content["annotations"]:
        annotation |= {"id": annotation["id"] + 1, "iscrowd": 0, "area": 1}
    truth = COCO()
    truth.dataset = content | {"info": {}}
    truth.createIndex()
    evaluation = COCOeval(truth, truth.loadRes(coco_results()), "bbox")
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    assert 0.2 < evaluation.stats[0] < 0.7
    return pytest.approx(evaluation.stats[0], abs=1e-9)


def coco_results():
    return [
        {"image_id": 50 - f, "category_id": 0, "bbox": [x1, y1, x2 - x1, y2 - y1], "score": score}
        for f, x1, y1, x2, y2, score in FOUND
    ]


def ap(data, detections, **options):
    return api.score(data, detections, protocol="coco", **options)["ap"]


@pytest.mark.parametrize("form", DATASETS)
def test_every_data_set_format_gives_the_same_score_frames_and_exports(tmp_path, form, expected):
    data = tmp_path / "mes données"
    DATASETS[form](data / "mes données")  # a doubled top folder
    found_table().to_parquet(tmp_path / "found.parquet")
    detectors = {"d": {"kind": "replay", "path": "found.parquet"}}
    methods = [{"method": "per_frame", "detector": "d"}]
    experiment = write_yaml(tmp_path / "e.yaml", detectors=detectors, methods=methods, protocol="coco")

    done = api.run(experiment, data=data, out=tmp_path / "run", workers=0)

    assert done.leaderboard.rows[0].ap == expected and ap(data, tmp_path / "found.parquet") == expected
    (video,) = read(data).videos
    shades = [frame.pixels[-1, -1, 0] for frame in video.frames()]
    assert shades == pytest.approx([20 + 8 * frame for frame in range(FRAMES)], abs=3)
    for export in ("vid", "coco", "mot", "detrac"):
        if export == "detrac" and len(read(data).classes) > 1:
            with pytest.raises(BadInput, match="has no classes"):
                api.export(done.path, format=export, out=tmp_path / export)
        else:
            assert ap(data, api.export(done.path, format=export, out=tmp_path / export)) == expected


def sequence_text(shift, rest=""):
    rows = (f"{f + 1},-1,{x1 + shift},{y1 + shift},{x2 - x1},{y2 - y1},{s}{rest}\n" for f, x1, y1, x2, y2, s in FOUND)
    return "".join(rows)


CSV = found_table().to_csv(index=False)
AS_SIZES = (
    found_table().eval("w = x2 - x1\nh = y2 - y1").drop(columns=["x2", "y2"]).rename(columns={"x1": "x", "y1": "y"})
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.CSV", ("\n" + CSV.replace("car", " CAR ") + ",,,,,,,\n").replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", "sep=;\n" + found_table().to_csv(index=False, sep=";", decimal=",")),
        ("a.txt", found_table().to_csv(index=False, sep="\t", decimal=",").encode("utf-16")),
        ("a.csv", found_table().iloc[::-1, ::-1].rename(columns=str.title).to_csv(quoting=1)),
        ("a.csv", found_table().drop(columns=["video", "label"]).to_csv(index=False, sep=" ")),
        ("a.csv", AS_SIZES.to_csv(index=False)),
        (f"{NAME}.txt", sequence_text(1, ",-1,-1,-1")),
        (f"{NAME}/det/det.txt", sequence_text(1)),
        ("results.csv", "frame,id,bb_left,bb_top,bb_width,bb_height,conf\n" + sequence_text(1)),
        (f"{NAME}_Det_Mine.txt", sequence_text(0)),
    ],
    ids=lambda value: value[:20].split("\n")[0] if isinstance(value, str) else "bytes",
)
def test_detections_as_people_save_them(tmp_path, name, content, expected):
    formats.mot(tmp_path / "data")
    file = write(tmp_path / "found" / name, content)
    assert ap(tmp_path / "data", file) == ap(tmp_path / "data", tmp_path / "found") == expected


def test_coco_results_follow_the_label_files_ids(tmp_path, expected):
    formats.cocovid(tmp_path)
    results = write(tmp_path / "results.json", json.dumps(coco_results()).encode("utf-16"))
    assert ap(tmp_path, results) == ap(tmp_path / "annotations/val.json", results) == expected

    for change, message in [
        ({"image_id": 7}, "record 2: the data set has no such image_id"),
        ({"category_id": 1}, "record 2: the data set has no such category_id"),
        ({"score": float("nan")}, "2.score: Input should be a finite number"),
    ]:
        write(results, json.dumps([coco_results()[0], coco_results()[1] | change]))
        with pytest.raises(BadInput, match=f"results.json.*{message}"):
            ap(tmp_path, results)


def test_coco_ids_are_not_guessed_across_videos(tmp_path):
    for name in "ab":
        write_mot(tmp_path / "data" / name, "1,1,1,1,9,9\n")
    with pytest.raises(BadInput, match="do not say which frames those are"):
        ap(tmp_path / "data", write(tmp_path / "r.json", json.dumps(coco_results())))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (f"{NAME},2,", f"{NAME},6,", f"line 3: is past the end of {NAME}"),
        (f"{NAME},2,", "MVI_8,2,", "line 3: unknown video 'MVI_8'; did you mean"),
        (f"{NAME},2,", "#1,2,", "line 3: unknown video '#1'"),
        (f"{NAME},2,", f"{NAME},nan,", "line 3: a value is not a finite number"),
        (f"{NAME},2,", f"{NAME},,", "line 3: could not convert"),
        ("0.8,car", "0.8,cart", "line 9: unknown class 'cart'; did you mean 'Car'"),
        ("score", "prob", "no column for score"),
        ("x2", "left", "two columns both mean 'left'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, old, new, message):
    formats.mot(tmp_path / "data")
    with pytest.raises(BadInput, match=f"a.csv.*{message}"):
        ap(tmp_path / "data", write(tmp_path / "a.csv", CSV.replace(old, new, 1)))


def test_mot_text_without_classes_or_for_another_video_is_refused(tmp_path):
    formats.cocovid(tmp_path / "data")
    with pytest.raises(BadInput, match="column 8 must be the class"):
        ap(tmp_path / "data", write(tmp_path / f"{NAME}.txt", sequence_text(1, ",-1,-1,-1")))
    with pytest.raises(BadInput, match="unknown video 'MVI_8'"):
        ap(tmp_path / "data", write(tmp_path / "MVI_8.txt", sequence_text(1, ",1,-1,-1")))


@pytest.mark.parametrize(
    ("form", "file", "old", "new", "message"),
    [
        ("cocovid", "annotations/val.json", '"category_id": 0', '"category_id": 3', "annotations.1: .* no category_id"),
        ("cocovid", "annotations/val.json", '"frame_id": 1', '"frame_id": 2', "two images of MVI_7 have the frame_id"),
        ("cocovid", "annotations/val.json", "40, 32]", "-40, 32]", "annotations.1.bbox.3"),
        ("cocovid", "annotations/val.json", "40, 32]", "NaN, 32]", "annotations.1.bbox.3: .* finite"),
        ("cocovid", "annotations/val.json", '"videos":', '"videos"', "line 1: not valid JSON"),
        ("cvat", "annotations.xml", ' frame="1"', ' frame="6"', "line 4: <box>: frame is 6, but the frames run from 0"),
        ("cvat", "annotations.xml", ' frame="1"', ' frame="0"', "two boxes in frame 0"),
        ("cvat", "annotations.xml", 'label="car"', 'label="cra"', "unknown label 'cra'"),
        ("cvat", "annotations.xml", "<meta>", "<meta>" + "<a>" * 300 + "</a>" * 300, "depth"),
        ("yolo", f"labels/val/{NAME}/8.txt", "1 ", "2 ", "8.txt, line 1: the classes run from 0 to 1"),
        ("yolo", f"labels/val/{NAME}/8.txt", "0.25\n", "32\n", "expected shares of the image"),
        ("yolo", f"labels/val/{NAME}/8.txt", "\n", " 0.87\n", "a model's prediction"),
        ("yolo", f"labels/val/{NAME}/8.txt", "\n", " 0.1 0.2\n", "not a polygon"),
        ("mot with a video", f"{NAME}/gt/gt.txt", "1,0,", "7,0,", "line 1: the video ends at frame 6"),
    ],
)
def test_faulty_labels_are_refused_with_their_place(tmp_path, form, file, old, new, message):
    DATASETS[form](tmp_path)
    write(tmp_path / file, (tmp_path / file).read_text().replace(old, new, 1))
    with pytest.raises(BadInput, match=message):
        read(tmp_path)


def test_cocovid_videos_keep_their_own_boxes_and_images(tmp_path):
    places = [(video, frame) for frame in (1, 0) for video in (1, 0)]
    images = [
        {"id": k, "video_id": video, "frame_id": frame, "file_name": f"img1/{frame + 1}.png"}
        for k, (video, frame) in enumerate(places)
    ]
    boxes = [{"image_id": k, "category_id": 1, "bbox": [k, 0, 9, 9], "iscrowd": k == 0} for k in range(4)]
    videos = [{"id": video, "name": name} for video, name in enumerate("ab")]
    content = {"categories": [{"id": 1, "name": "car"}], "videos": videos, "images": images, "annotations": boxes}
    write(tmp_path / "labels.json", json.dumps(content))
    for name in "ab":
        formats.write_images(tmp_path / name / "img1", "{}.png")

    a, b = read(tmp_path).videos

    assert [video.labels.xyxy[:, 0].tolist() for video in (a, b)] == [[3, 1], [2]]
    assert (len(a.crowds), b.crowds.frames.tolist()) == (0, [1])
    assert (a.images.path.name, b.images.path.name) == ("a", "b")


def test_a_detrac_sequences_own_folder_may_hold_its_labels(tmp_path):
    formats.detrac(tmp_path)
    write(tmp_path / NAME / "labels" / f"{NAME}.xml", (tmp_path / f"{NAME}.xml").read_text())
    assert read(tmp_path / NAME).videos[0].has_all_images


def test_a_yolo_label_without_its_image_is_not_dropped(tmp_path):
    formats.yolo(tmp_path)
    (tmp_path / f"images/val/{NAME}/9.jpg").unlink()
    with pytest.raises(BadInput, match=r"9\.txt: has no image"):
        read(tmp_path)


def test_the_sample_files_of_other_projects(real_data):
    cvat, coco = (read(file) for file in sorted((real_data / "formats").iterdir()))
    assert (cvat.videos[0].length, cvat.videos[0].labels.frames.tolist()) == (4, [0])  # from 10, in steps of 3
    assert cvat.videos[0].labels.xyxy.tolist() == [[3, 4, 10, 5]] and cvat.labelled_classes() == ["II"]
    assert (coco.videos[0].length, len(coco.videos[0].labels) + len(coco.videos[0].crowds)) == (8, 10)


def test_chosen_classes_and_ignored_regions(tmp_path):
    formats.cocovid(tmp_path)
    dataset = read(tmp_path, classes=["Dog"], ignore={"MVI_*": [[0, 0, 9, 9]]})
    assert (dataset.classes, len(dataset.videos[0].labels)) == (("dog",), 0)
    assert dataset.videos[0].ignored_regions.tolist() == [[0, 0, 9, 9]]
    with pytest.raises(BadInput, match="unknown video 'cam'"):
        read(tmp_path, ignore={"cam": [[0, 0, 9, 9]]})


def test_no_name_leads_out_of_a_run_or_an_export(tmp_path):
    content, name = formats.coco_content(), "../../.up/é:1"
    content["videos"][0] |= {"name": name, "width": 160, "height": 128}
    write(tmp_path / "a/data/labels.json", json.dumps(content))
    found_table().assign(video=name).to_parquet(tmp_path / "a/found.parquet")
    methods = [{"method": "per_frame", "detector": "d", "name": "../../../config"}]
    detectors = {"d": {"kind": "replay", "path": "found.parquet"}}
    experiment = write_yaml(tmp_path / "a/e.yaml", datasets=["data"], detectors=detectors, methods=methods)
    before = set(tmp_path.rglob("*"))

    done = api.run(experiment, out=tmp_path / "a/out/run", workers=0)
    exports = [api.export(done.path, format=form, out=tmp_path / "a/out" / form) for form in ("mot", "vid")]

    assert all(path.is_relative_to(tmp_path / "a/out") for path in set(tmp_path.rglob("*")) - before)
    assert [ap(tmp_path / "a/data", export) for export in exports] == [done.leaderboard.rows[0].ap] * 2


def test_limits_are_refused_quickly(tmp_path):
    write_mot(tmp_path / "data" / NAME, "1,1,1,1,9,9\n")
    crowded = found_table("pedestrian").iloc[np.zeros(10_001, int)]
    crowded.to_parquet(tmp_path / "crowded.parquet")
    with pytest.raises(BadInput, match="frame 1 has more than 10,000 boxes"):
        ap(tmp_path / "data", tmp_path / "crowded.parquet")

    laughs = "a0: &a0 [x, x]\n" + "".join(f"a{k + 1}: &a{k + 1} [*a{k}, *a{k}, *a{k}]\n" for k in range(30))
    for text, message in [("a: " + "[" * 5000, "nested more than 32"), (laughs, "more than"), ("a: &a [*a]", "more")]:
        with pytest.raises(BadInput, match=message):
            api.run(write(tmp_path / "e.yaml", text))

    write(tmp_path / "data" / NAME / "seqinfo.ini", "[Sequence]\nimWidth=90000\nimHeight=90000\n")
    with pytest.raises(BadInput, match="its frames are 90000x90000"):
        read(tmp_path / "data")
