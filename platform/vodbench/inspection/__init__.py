"""Describes a data set from its labels: what it holds, what is wrong with it, and what its motion allows."""

from collections import Counter
from typing import Any

from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.inspection.ceiling import ceiling
from vodbench.inspection.contents import contents, unfiltered_pool
from vodbench.inspection.image_problems import image_problems, shared_videos
from vodbench.inspection.label_problems import Problem, label_problems

_MOST_LISTED = 1000  # problems of one kind


def inspect_dataset(settings: DatasetSettings, full: bool) -> dict[str, Any]:
    """Without `full`, the ceiling and the look at the pixels take a sample of a large data set."""
    dataset = read_dataset(settings)
    pool = unfiltered_pool(dataset)
    images, compared = image_problems(dataset, full)
    counts, listed = Counter[str](), list[Problem]()
    for problem in (*label_problems(pool, dataset.format), *images, *shared_videos(settings, dataset, full)):
        counts[problem.kind] += 1
        if counts[problem.kind] <= _MOST_LISTED:
            listed.append(problem)
    return {
        "name": dataset.name,
        "format": dataset.format,
        "split": dataset.split,
        "origin": dataset.origin,
        "protocol": dataset.protocol,
        **contents(pool),
        "problems": [problem._asdict() for problem in listed],
        "problem_counts": dict(counts),
        "frames_decoded": compared,
        "ceiling": ceiling(dataset, full),
    }
