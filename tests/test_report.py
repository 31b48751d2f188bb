"""The report, in a real browser with no network, and the leaderboard's other forms."""

import csv
import io
import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import formats
from factories import labels_as_detections, read, replay_experiment, set_costs, vodbench, write_yaml
from vodbench import api
from vodbench.datasets.renderer import render_scene
from vodbench.errors import BadInput

HOSTILE = ["<script>console.error(1)</script><img src=x onerror=console.error(2)>", "=1+1", "50%_a&b"]


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("no Chromium")
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=program, args=options).new_context(offline=True)


@pytest.fixture
def show(browser):
    page, faults = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on(
        "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or faults.append(request.url)
    )

    def show(file):
        page.goto(file.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield show
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def rich_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rich")
    for number in range(5):
        render_scene(folder / "data", "test", number, 5)
    methods = [
        {"method": ["per_frame", "copy", "interpolation"], "detector": "d", "interval": [2, 4]},
        {"method": ["lattice", "salisa"], "detector": "d", "light_detector": "d", "interval": 4},
    ]
    detectors = {"d": {"weights": "demo", "size": "384x216", "backend": "torch"}}
    experiment = write_yaml(folder / "e.yaml", datasets=["data"], detectors=detectors, methods=methods)
    done = api.run(experiment, out=folder / "run", workers=0)
    shutil.rmtree(folder / "data")
    return done


@pytest.fixture(scope="module")
def hostile_run(tmp_path_factory):
    folder, content = tmp_path_factory.mktemp("hostile"), formats.coco_content()
    content["videos"][0]["name"] = HOSTILE[0]
    content["categories"][1]["name"] = HOSTILE[1]
    formats.write_images(folder / "data" / formats.NAME, "{}.png")
    formats.write(folder / "data/labels.json", json.dumps(content))
    labels_as_detections(read(folder / "data")).to_parquet(folder / "boxes.parquet")
    methods = [{"method": "copy", "detector": HOSTILE[0], "interval": 2, "name": name} for name in HOSTILE]
    content = {
        "detectors": {HOSTILE[0]: {"kind": "replay", "path": "boxes.parquet"}},
        "methods": methods,
        "pictures": "all",
    }
    experiment = write_yaml(folder / "e.yaml", datasets=[{"path": "data", "name": HOSTILE[0]}], **content)
    return api.run(experiment, out=folder / "run", workers=0)


def traces(page, chart):
    return {trace.get("name"): trace for trace in page.eval_on_selector(f"[data-chart={chart}]", "chart => chart.data")}


def test_every_control(show, rich_run, tmp_path):
    page, rows = show(api.report(rich_run.path, out=tmp_path / "page.html")), rich_run.leaderboard.rows
    control, text = (lambda name, kind=kind: page.locator(f"[data-{kind}={name}]") for kind in ("control", "text"))
    shown = page.locator(".board tbody tr:visible td:nth-child(2)")
    causal = [row for row in rows if not row.lookahead]

    assert page.locator(".answers strong").all_inner_texts()[::3] == [rows[0].config, causal[0].config]
    assert traces(page, "tradeoff")["copy d"]["y"] == [100 * row.ap for row in rows if row.method == "copy"]
    control("axis").select_option(label="MACs")
    control("budget").fill("0.4")
    assert next(row for row in rows if row.gmacs <= 0.4).config in text("pick").inner_text()
    control("causal").check()
    assert next(row for row in causal if row.gmacs <= 0.4).config in text("pick").inner_text()
    assert "lattice d" not in traces(page, "tradeoff") and shown.count() == len(causal)
    control("causal").uncheck()
    control("slider").fill("0")
    assert "No config" in text("pick").inner_text()
    front = traces(page, "tradeoff")["Pareto front"]
    control("quoted").check()
    control("intervals").uncheck()
    drawn = traces(page, "tradeoff")
    assert drawn["Pareto front"] == front and 56.0 in drawn["Quoted, on other data and hardware"]["y"]
    control("axis").select_option(label="Frames per second")
    control("budget").fill(str(999 / min(row.ms for row in rows)))
    assert min(rows, key=lambda row: row.ms).config in text("pick").inner_text()

    page.get_by_role("columnheader", name="ms", exact=True).click()
    assert shown.first.inner_text() == min(rows, key=lambda row: row.ms).config
    control("front").check()
    assert shown.count() == sum(row.pareto for row in rows)
    control("front").uncheck()
    control("filter").fill("COPY interval=4")
    assert (
        shown.all_inner_texts() == ["copy detector=d interval=4"] and len(traces(page, "stages")["backbone"]["x"]) == 1
    )

    pair = "per_frame detector=d", "copy detector=d interval=4"
    for side, name in zip("ab", pair, strict=True):
        control(side).select_option(label=name)
    comparison = rich_run.leaderboard.compare(*pair)
    numbers = [float(number) for number in re.findall(r"[-+]\d+\.\d+", text("difference").inner_text())]
    expected = [comparison.difference, comparison.test.low, comparison.test.high]
    assert numbers == pytest.approx(100 * np.array(expected), abs=0.07)

    control("frame").fill("3")
    assert "Key frame" in text("caption-a").inner_text() and "Key frame" not in text("caption-b").inner_text()
    assert page.locator("[data-ticks=b] .is-key").count() == 2
    control("play").click()
    page.wait_for_selector("[data-text=frame]:has-text('frame 0')")
    control("play").click()
    assert (
        page.locator("[data-pictures=worst] canvas").count() and page.locator("[data-pictures=warps] img").count() == 3
    )
    for summary in page.locator("details:not([open]) summary").element_handles():
        summary.click()
    assert all(word in page.inner_text("body") for word in ("holds pictures", "stage2", "Streaming AP", "SHA-256"))
    for button in page.locator("button.svg:visible").all():
        with page.expect_download() as download:
            button.click()
        assert download.value.path().read_text().startswith("<svg")


def test_names_stay_text_in_the_page(show, hostile_run, tmp_path):
    page = show(hostile_run.report)
    assert sorted(page.locator(".board tbody td:nth-child(2)").all_inner_texts()) == sorted(HOSTILE)
    assert sorted(page.locator("[data-chart=tradeoff] .legendtext").all_text_contents()[1:]) == sorted(HOSTILE)
    assert HOSTILE[0] in page.locator("[data-text=frame]").inner_text() and not page.locator("img[src=x]").count()

    api.inspect(hostile_run.path.parent / "data", out=tmp_path / "inspect.html")
    assert HOSTILE[1] in show(tmp_path / "inspect.html").locator("[data-chart=classes]").text_content()


def test_names_stay_text_in_csv_markdown_and_latex(hostile_run):
    board = hostile_run.leaderboard
    table = list(csv.DictReader(io.StringIO(vodbench("leaderboard", hostile_run.path, "--format", "csv").stdout)))

    assert {row["config"] for row in table} == {HOSTILE[0], "'=1+1", HOSTILE[2]}
    assert float(table[0]["subsets.ap50"]) == board.rows[0].subsets["ap50"]
    assert r"50\%\_a\&b" in board.to_text("latex") and "<" not in board.to_text("latex") + board.to_text("markdown")
    assert len({line.count(" & ") for line in board.to_text("latex").splitlines() if line.endswith(r"\\")}) == 1


def test_a_users_own_footage_is_left_out_unless_asked_for(show, tmp_path):
    formats.write_video(tmp_path / "yard.mp4")
    formats.found_table().assign(video="yard").to_parquet(tmp_path / "boxes.parquet")

    def report(**settings):
        content = {
            "detectors": {"d": {"kind": "replay", "path": "boxes.parquet"}},
            "methods": {"method": "per_frame", "detector": "d"},
        }
        experiment = write_yaml(tmp_path / "e.yaml", datasets=["yard.mp4"], **content, **settings)
        return api.run(experiment, out=tmp_path / "run", workers=0).report

    def has_pictures(file):
        return '"image":"/9j/' in file.read_text()  # how a JPEG starts

    assert has_pictures(report(pictures="all")) and show(tmp_path / "run/report.html").locator("canvas").count() == 2
    assert not has_pictures(api.report(tmp_path / "run", out=tmp_path / "bare.html", pictures=False))
    assert not has_pictures(report()) and not list((tmp_path / "run/pictures").iterdir())
    assert "holds no pictures" in show(tmp_path / "run/report.html").inner_text("header")


def test_merged_runs_say_what_differs(show, tmp_path):
    first = api.run(replay_experiment(tmp_path), out=tmp_path / "one", workers=0)
    second = api.run(replay_experiment(tmp_path, threads=2), out=tmp_path / "two", workers=0)

    assert re.search(r"Hardware: .*1 thread in one; .*2 threads in two", str(api.leaderboard(first.path, second.path)))
    page = show(api.report(first.path, second.path, out=tmp_path / "both.html"))
    assert "2 threads in two" in page.inner_text("body") and "too few videos" in page.inner_text(
        "[data-text=difference]"
    )


def test_compare_takes_two_configs(rich_run):
    names = ["--config", "per_frame detector=d", "--config", "copy detector=d interval=4"]
    assert re.search(
        r"A - B: \+\d+\.\d points \(95% interval .* p = 0\.", vodbench("compare", rich_run.path, *names).stdout
    )
    with pytest.raises(BadInput, match="a comparison takes two"):
        rich_run.leaderboard.compare("per_frame detector=d")


def test_the_check_against_a_baseline(tmp_path):
    def run(name, interval, **costs):
        methods = [{"method": "copy", "detector": "truth", "interval": interval, "name": "mine"}]
        path = api.run(replay_experiment(tmp_path, methods=methods), out=tmp_path / name, workers=0).path
        set_costs(path, "mine", **{"ms": 10.0, "macs": 10**9} | costs)
        return path

    baseline, worse, dearer = run("baseline", 2), run("worse", 4), run("dearer", 2, ms=20.0, macs=11 * 10**8)

    failed = vodbench("check", worse, "--baseline", baseline)
    assert failed.returncode == 1 and "AP fell from 100.00 to 42.25" in failed.stdout
    assert vodbench("check", worse, "--baseline", baseline, "--ap-margin", 60).returncode == 0
    assert [fault.split()[2] for fault in api.check(dearer, baseline).faults] == ["GMACs", "ms"]
    assert (
        not api.check(dearer, baseline, cost_margin=11, time_margin=101).faults
        and not api.check(baseline, worse).faults
    )
    elsewhere = api.check(run("elsewhere", 2, ms=99.0, hardware="another"), baseline)
    assert not elsewhere.faults and "not compared" in elsewhere.notes[0]
