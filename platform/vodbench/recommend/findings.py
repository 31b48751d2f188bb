"""Words what a search and its capacity tests found."""

from collections.abc import Sequence

from vodbench.errors import counted, listed
from vodbench.metrics.diagnosis import Diagnosis
from vodbench.recommend.capacity import Capacity
from vodbench.recommend.choice import KEPT_SHARE
from vodbench.recommend.search import CONFIRMATION, SCREENING, SEARCH, Search
from vodbench.report.cells import UNKNOWN, Cells, amount, fps_cell, gmacs_cell, percent
from vodbench.report.recommendation import Recommendation
from vodbench.report.rows import Row

_SAME_RATE = 0.05  # the share by which the cameras' may differ from the footage's


def findings(search: Search, rows: dict[str, Row], capacities: Sequence[Capacity]) -> Recommendation:
    """`rows` are the finalists' on the confirmation clips."""
    trials, row = search.trials, rows[search.winner]
    figure = "agreement" if trials.reference else "AP"
    searched = trials.judged(trials.of_stages(SCREENING, SEARCH), search.winner)
    threshold = round(Diagnosis(searched.pool).best_threshold() - 0.0005, 3)
    cameras, worst = _cameras(search, threshold, figure)
    fps = sum(video.fps for video in trials.footage.videos) / len(trials.footage.videos)
    cost = f"{amount(row.ms)} ms a frame on {row.hardware}"
    if not row.ms_complete:
        cost = "an unknown cost, as its detector is replayed"
    waits = f"waits up to {amount(row.lookahead / fps)} s for" if row.lookahead else "needs no"
    sentences = [
        f"Run {search.winner}.",
        f"Its detector runs every {amount((row.interval or 1) / fps)} s, and it {waits} later frames.",
        f"On {row.frames:,} frames that the search had not seen, its {figure} is {percent(row.ap)}, at {cost}.",
    ]
    sentences += [_machines(own, search.request.cameras or 1) for own in capacities if own.config == search.winner]
    sentences += _reasons(search, figure)
    if len(trials.footage.videos) > 1 and worst is not None:
        sentences.append(f"The worst camera is {worst}.")
    sentences += _caveats(search)
    if (rate := search.request.fps) and abs(rate / fps - 1) > _SAME_RATE:
        sentences.append(
            f"The {figure} and the intervals hold at the footage's {amount(fps)} frames/s. At {rate:g}, key frames are "
            f"{amount((row.interval or 1) / rate)} s apart, so record at that rate to measure it."
        )
    tables = {"The finalists, on clips that the search had not seen": _finalists(search, rows, fps, figure)}
    tables[f"Each camera, with boxes that score {threshold:g} or more"] = cameras
    if capacities:
        title = f"Live streams at {capacities[0].fps:g} frames/s, with decoding"
        tables[title] = capacity_table(capacities, search.request.cameras)
    return Recommendation(config=search.winner, score_threshold=threshold, sentences=sentences, tables=tables)


def _reasons(search: Search, figure: str) -> list[str]:
    budget, tried = search.request.budget, len(search.trials.done[0].results)
    within = f" with {budget}" if str(budget) else ""
    rule = (
        f"the best{within}"
        if budget.limits_cost
        else f"the cheapest{within} that keeps {KEPT_SHARE:.0%} of the best one's {figure}"
    )
    if not search.confirmed:
        return [f"It was {rule} in the search, but the new clips did not confirm that."]
    if search.winner != search.finalists[0]:
        return [f"The search chose {search.finalists[0]} as {rule}, but that did not hold on the new clips."]
    return [f"In the search, of {tried} configs it was {rule}."]


def _caveats(search: Search) -> list[str]:
    trials, detectors, lines = search.trials, search.detectors, []
    if detectors.reference:
        lines.append(
            f"Agreement is {trials.footage.protocol} AP against a reference: {detectors.reference} on every frame, "
            f"at a score of {trials.threshold:g} or more. Those boxes are model-labelled, and its faults go unseen."
        )
    if detectors.reference in detectors.candidates:
        lines.append("The reference is the candidate itself, so this shows only what skipping and shrinking lose.")
    if rare := trials.rare_classes():
        lines.append(
            f"Too rare to score, unless named in --classes: {listed(trials.footage.classes[label] for label in rare)}."
        )
    frames = sum(trial.clip.length for trial in trials.done)
    more = " --search-time lets it take more." if search.request.search_time is None else ""
    return [*lines, f"The search took {search.seconds:.0f} s, on {frames:,} frames in {len(trials.done)} clips.{more}"]


def _finalists(search: Search, rows: dict[str, Row], fps: float, figure: str) -> Cells:
    lines = [
        [
            name,
            percent(row.ap),
            amount((row.interval or 1) / fps),
            amount((row.lookahead or 0) / fps),
            gmacs_cell(row),
            amount(row.ms if row.ms_complete else None),
            fps_cell(row),
        ]
        for name, row in ((name, rows[name]) for name in search.finalists)
    ]
    return Cells(["config", figure, "interval (s)", "look-ahead (s)", "GMACs", "ms", "fps"], lines, 1)


def _cameras(search: Search, threshold: float, figure: str) -> tuple[Cells, str | None]:
    """And the worst one's name. The threshold was chosen on the other clips."""
    unseen, lines, aps = search.trials.of_stages(CONFIRMATION), [], dict[str, float]()
    groups = [(v.name, [t for t in unseen if t.clip.camera.name == v.name]) for v in search.trials.footage.videos]
    if len(groups) > 1:
        groups.append(("all", unseen))
    for name, own in groups:
        judged, figures = search.trials.judged(own, search.winner), [UNKNOWN] * 3
        if judged.ap is not None:
            point = Diagnosis(judged.pool).operating_point(threshold)
            figures = [percent(judged.ap), percent(point.precision), percent(point.recall)]
            if own is not unseen:
                aps[f"{name}, at {percent(judged.ap)}"] = judged.ap
        lines.append([name, str(judged.pool.frame_count), str(len(judged.pool.labels)), *figures])
    headings = ["camera", "frames", "boxes to find", figure, "precision", "recall"]
    return Cells(headings, lines, 1), min(aps, key=aps.__getitem__, default=None)


def _machines(found: Capacity, cameras: int) -> str:
    machines, rate = found.machines_for(cameras), f"at {found.fps:g} frames/s"
    if machines is None:
        return f"This machine cannot keep up with one stream of it {rate}. --min-fps finds a config that it can."
    needed = f"{cameras} cameras need {counted(machines, 'such machine')}"
    return f"This machine sustains {found.streams} streams of it {rate}, so {needed}."


def capacity_table(capacities: Sequence[Capacity], cameras: int | None) -> Cells:
    lines = [
        [
            found.config,
            f"{found.bottleneck} ({found.bottleneck_share:.0%})",
            str(found.streams) if found.sustained else f"not {found.streams}",
            f"{found.load:.0%}",
            amount(found.delay_ms_p95),
            f"{found.workers} x {found.threads}",
            *([str(found.machines_for(cameras) or UNKNOWN)] if cameras else []),
        ]
        for found in capacities
    ]
    headings = ["config", "bottleneck", "streams", "load", "p95 delay (ms)", "workers x threads"]
    return Cells([*headings, *([f"machines for {cameras}"] if cameras else [])], lines, 2)
