import pytest

from factories import write
from vodbench.errors import BadInput
from vodbench.experiment import read_experiment

HEAD = """
datasets: [data]
detectors:
  d0: {kind: efficientdet, model: d0}
  d1: {kind: efficientdet, model: D1, weights: w/d1.pth, size: 1024x576}
"""


def experiment(tmp_path, methods, head=HEAD):
    return read_experiment(write(tmp_path / "e.yaml", f"{head}methods:\n  - {methods}\n"))


def test_lists_sweep_and_a_setting_goes_to_the_methods_that_have_it(tmp_path):
    found = experiment(
        tmp_path, "{method: [per_frame, two_detector], detector: d1, light_detector: d0, interval: [4, 08]}"
    )

    assert [config.name for config in found.configs] == [
        "per_frame detector=d1",
        "two_detector detector=d1 light_detector=d0 interval=4",
        "two_detector detector=d1 light_detector=d0 interval=8",
    ]
    assert found.datasets[0].path == tmp_path / "data"
    assert (found.detectors["d1"].weights, found.detectors["d1"].size) == (str(tmp_path / "w/d1.pth"), (1024, 576))


def test_a_given_name_is_followed_by_what_is_swept(tmp_path):
    one = experiment(tmp_path, "{method: copy, detector: d0, interval: 4, name: 007}")
    swept = experiment(tmp_path, "{method: copy, detector: d0, interval: [4, 8], name: Mine}")
    assert [config.name for config in (*one.configs, *swept.configs)] == ["007", "Mine interval=4", "Mine interval=8"]


def test_yaml_as_windows_saves_it(tmp_path):
    text = (HEAD + "methods: {method: per_frame, detector: d0}\n").replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert len(read_experiment(write(tmp_path / "e.yaml", text.encode(encoding))).configs) == 1


@pytest.mark.parametrize(
    ("methods", "message"),
    [
        ("{method: kalmann, detector: d0}", "entry 1: unknown method 'kalmann'; did you mean 'kalman'"),
        ("{method: copy, detector: d0, intervall: 4}", "did you mean 'interval'"),
        ("{method: per_frame, detector: d0, interval: 4}", "for per_frame: unknown setting 'interval'"),
        ("{method: copy, detector: d0}", "copy: interval: Field required"),
        ("{method: copy, detector: d0, interval: 0}", "greater than or equal to 1; got '0'"),
        ("{method: copy, detector: d0, interval: 2.5}", "valid integer"),
        ("{method: copy, detector: d0, interval: true}", "valid integer"),
        ("{method: copy, detector: d0, interval: []}", "one value or a list"),
        ("{method: copy, detector: d7, interval: 2}", "unknown detector 'd7'"),
        ("{method: copy, interval: 2, detector: d0, interval: 4}", "line 7: .*'interval' is given twice"),
        ("{method: copy", "not valid YAML"),
        ("{method: per_frame, detector: d0, name: a}\n  - {method: per_frame, detector: d1, name: a}", "already named"),
        (f"{{method: copy, detector: {['d0'] * 200}, interval: {[*range(1, 200)]}}}", "more than 10,000 configs"),
    ],
)
def test_faulty_methods_are_refused(tmp_path, methods, message):
    with pytest.raises(BadInput, match=f"e.yaml.*{message}"):
        experiment(tmp_path, methods)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1024x576", "big", "detector 'd1': size: expected WIDTHxHEIGHT"),
        ("kind: efficientdet, model: d0", "kind: efficentdet", "did you mean 'efficientdet'"),
        ("weights:", "wieghts:", "did you mean 'weights'"),
        ("[data]", "[{path: data, max_frame: 3}]", "datasets.1: unknown setting 'max_frame'"),
        ("[data]", "['s3://key:secret@bucket/data']", "credentials"),
        ("datasets: [data]", "", "names no data set"),
    ],
)
def test_faulty_detectors_and_data_sets_are_refused(tmp_path, old, new, message):
    with pytest.raises(BadInput, match=message):
        experiment(tmp_path, "{method: per_frame, detector: d0}", HEAD.replace(old, new))
