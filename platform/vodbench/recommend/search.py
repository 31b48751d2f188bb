"""Screens every config on a few clips, tries the promising ones on more, and confirms the winner on new ones."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from math import ceil
from time import monotonic

from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.engine.plan import Plan
from vodbench.errors import BadInput
from vodbench.footage import Dataset
from vodbench.hardware import Device
from vodbench.recommend.choice import Choice
from vodbench.recommend.grid import Detectors
from vodbench.recommend.request import Request
from vodbench.recommend.trials import Clip, Trials, spread_clips

_log = logging.getLogger(__name__)

SCREENING, SEARCH, CONFIRMATION = "screening", "search", "confirmation"
_DEFAULT_SECONDS = 240.0
_CLIP_LENGTHS = (32, 16, 8, 4)
_METHODS_SECONDS = 0.05  # a guess at all methods' own work on one frame, for one detector
_WRITING_SECONDS = 4.0


@dataclass(frozen=True, eq=False)
class Search:
    request: Request
    detectors: Detectors
    trials: Trials
    finalists: list[str]  # the search's own choice first
    winner: str
    confirmed: bool
    seconds: float


def search(footage: DatasetSettings, request: Request, device: Device, started: float) -> Search:
    allowed = request.search_time or _DEFAULT_SECONDS
    deadline = started + allowed - _WRITING_SECONDS
    dataset = read_dataset(footage)
    for video in dataset.videos:
        video.require_images()
    if dataset.origin == "unlabelled":  # at IoU 0.5: stricter overlaps would mostly measure the reference's own jitter
        dataset = replace(dataset, protocol=request.protocol or "vid")
    detectors = Detectors.of(request, dataset, device, has_time=lambda: monotonic() - started < 0.4 * allowed)
    length = _clip_length(detectors, deadline - monotonic(), monotonic() - started, request.search_time is not None)
    plan = Plan(detectors.experiment(footage, request.budget, length, device.threads), [detectors.dataset], device)
    reference = f"per_frame detector={detectors.reference}" if detectors.reference else None
    trials = Trials(plan, device.gpu, reference, request.threshold, all_classes_count=bool(request.classes))
    candidates = [c.name for c in plan.experiment.configs if c.settings["detector"] in detectors.candidates]
    unseen, others = _clips(detectors.dataset, length)
    choice, least = Choice(request.budget), max(2, len(dataset.videos))

    def run(stage: str, clips: Iterator[Clip], configs: list[str], count: int, until: float) -> None:
        """Runs `count` clips, and more until then if the user gave the time, or nothing has been seen yet."""
        for number, clip in enumerate(clips, 1):
            _log.info("%s: %d configs on %s", stage.capitalize(), len(configs), clip.video.name)
            start = monotonic()
            trials.run(clip, stage, configs)
            seconds, empty = monotonic() - start, not trials.dataset(trials.of_stages(stage)).labelled_classes()
            if number >= count and not ((request.search_time or empty) and monotonic() + seconds < until):
                break

    def share_of_the_rest(share: float) -> float:
        return monotonic() + share * (deadline - monotonic())

    run(SCREENING, others, candidates, ceil(least / 3), share_of_the_rest(0.3))
    if not trials.dataset(trials.done).labelled_classes():
        found = f"the reference found nothing that scores {request.threshold:g}" if reference else "there are no labels"
        raise BadInput(f"{footage.path}: {found} in the {len(trials.done)} clips that were tried")
    survivors = choice.survivors(trials.measured(trials.done, candidates))
    run(SEARCH, others, survivors, least - len(trials.done), share_of_the_rest(0.5))
    finalists = choice.finalists(trials.measured(trials.done, survivors))
    run(CONFIRMATION, unseen, finalists, len(dataset.videos), deadline)
    confirmation = trials.measured(trials.of_stages(CONFIRMATION), finalists)
    borne_out = [name for name in finalists if confirmation[name].ap is not None and choice.holds(name, confirmation)]
    return Search(
        request, detectors, trials, finalists, [*borne_out, *finalists][0], bool(borne_out), monotonic() - started
    )


def _clip_length(detectors: Detectors, seconds: float, spent: float, is_strict: bool) -> int:
    """The longest that leaves every camera a clip to search and one to confirm on. No interval is longer."""
    videos = detectors.dataset.videos
    shortest, count = min(videos, key=lambda video: video.length), max(2, len(videos))
    fitting = [length for length in _CLIP_LENGTHS if shortest.length >= 2 * (length + 1)]
    if not fitting:
        raise BadInput(
            f"{shortest.name}: has {shortest.length} frames, and a search needs {2 * (_CLIP_LENGTHS[-1] + 1)}"
        )
    # After screening, most detectors run only on key frames.
    screening = sum(detectors.seconds.values()) + _METHODS_SECONDS * len(detectors.candidates)
    later = (max(detectors.seconds.values()) + _METHODS_SECONDS + screening) / 2
    per_frame = ceil(count / 3) * screening + (count - ceil(count / 3) + len(videos)) * later
    if affordable := [length for length in fitting if (length + 1) * per_frame <= seconds]:
        return affordable[0]
    needed = ceil(spent + (fitting[-1] + 1) * per_frame + _WRITING_SECONDS)
    if is_strict:
        raise BadInput(f"--search-time is too short: {len(videos)} cameras and these detectors need {needed} s or more")
    _log.warning("With so many cameras, even the shortest clips will take about %d s", needed)
    return fitting[-1]


def _clips(dataset: Dataset, length: int) -> tuple[Iterator[Clip], Iterator[Clip]]:
    """Those kept for confirmation, and the others. In each, the cameras take turns."""
    own = [spread_clips(video, length) for video in dataset.videos]
    unseen, others = (
        [[c for k, c in enumerate(clips) if (k % 3 == 1) == kept] for clips in own] for kept in (True, False)
    )
    return filter(None, chain(*zip_longest(*unseen))), filter(None, chain(*zip_longest(*others)))
