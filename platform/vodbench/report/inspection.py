"""What `inspect` found, as text and as a page."""

from collections import Counter
from typing import Any

from vodbench.errors import counted, listed
from vodbench.report.cells import UNKNOWN, Cells, amount, percent
from vodbench.report.terminal import printable, titled

Found = dict[str, Any]  # what `api.inspect` returns

DISTRIBUTIONS = {
    "object_side_px": "Object size (root of the area, in pixels)",
    "motion_iou": "Motion (IoU with itself within 10 frames)",
    "track_frames": "Track length (frames)",
    "boxes_per_frame": "Boxes in a frame",
}


def inspection_as_text(found: Found) -> str:
    tables = (titled([title], cells) for title, cells in _tables(found, most_of_a_kind=5).items())
    return "\n\n".join(["\n".join(map(printable, _summary(found))), *tables])


def inspection_as_html(found: Found) -> str:
    from vodbench.report.page.template import render  # imports jinja2

    data = {key: found[key] for key in ("distributions", "boxes_by_class", "ceiling")} | {"titles": DISTRIBUTIONS}
    return render("inspection.html", found=found, summary=_summary(found), tables=_tables(found, 200), data=data)


def _summary(found: Found) -> list[str]:
    def shares(key: str) -> str:
        return ", ".join(f"{percent(share, 0)}% {name}" for name, share in found[key].items())

    labelled = {name: count for name, count in found["boxes_by_class"].items() if count}
    lines = [
        f"{found['name']}: {found['format']}, split {found['split']}, {found['origin']}",
        f"{counted(found['videos'], 'video')} of {listed(found['frame_sizes'], 3)}: "
        f"{found['frames']:,} frames, {amount(found['seconds'])} s",
    ]
    if labelled:
        classes = listed((f"{name} {count:,}" for name, count in Counter(labelled).most_common()), 10)
        lines += [f"{found['boxes']:,} boxes: {classes}", f"Sizes: {shares('sizes')}"]
    if found["unscored_boxes"]:
        lines.append(f"Not scored: {found['unscored_boxes']:,} more boxes, of crowds or distractors")
    if found["tracks"]:
        lines += [
            f"Motion: {shares('motion')}",
            f"{found['tracks']:,} tracks; {amount(found['entries_per_second'])} enter each second",
        ]
    counts = ", ".join(f"{count:,} {kind}" for kind, count in found["problem_counts"].items())
    partly = 0 < found["frames_decoded"] < found["frames"]
    decoded = f" (only {found['frames_decoded']:,} frames were decoded; --full takes all)" if partly else ""
    return [*lines, f"Problems: {counts or 'none found'}{decoded}"]


def _tables(found: Found, most_of_a_kind: int) -> dict[str, Cells]:
    tables, marks = {}, ("min", "p5", "median", "p95", "max")
    if rows := [[DISTRIBUTIONS[k], *(amount(d[m]) for m in marks)] for k, d in found["distributions"].items() if d]:
        tables["Distributions"] = Cells(["", *marks], rows, 1)
    if ceiling := found["ceiling"]:
        rows = [[method, *map(percent, aps)] for method, aps in ceiling["ap"].items()]
        note = f"Estimated from {ceiling['frames']:,} of the frames; --full takes all."
        title = f"Ceiling: {found['protocol']} AP if key frames were perfect"
        notes = [note] if ceiling["frames"] < found["frames"] else []
        tables[title] = Cells(["interval", *map(str, ceiling["intervals"])], rows, 1, notes)
    seen, rows = Counter[str](), []
    for problem in found["problems"]:
        seen[problem["kind"]] += 1
        if seen[problem["kind"]] <= most_of_a_kind:
            rows.append([UNKNOWN if value is None else str(value) for value in problem.values()])
    if rows:
        rest = sum(found["problem_counts"].values()) - len(rows)
        more = f" There are {rest:,} more; --json lists up to 1,000 of each kind." if rest else ""
        notes = [f"Frames count from 0.{more}"]
        tables["Problems"] = Cells(["kind", "video", "frame", "track", "what"], rows, 5, notes)
    return tables
