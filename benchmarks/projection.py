"""Projects the time of the demo's sweep on whole data sets, from its measured cost and the videos' real lengths."""

import argparse
from datetime import timedelta

from vodbench.datasets.reading import DatasetSettings, read_dataset
from vodbench.engine.estimate import task_seconds, wall_seconds
from vodbench.engine.plan import Plan
from vodbench.experiment import DEMO, read_experiment
from vodbench.hardware import has_gpu

DETRAC_TEST = [56_340 / 40] * 40  # without its labels at hand, only the mean length is known


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", action="append", default=[], help="a data set; labels are enough")
    parser.add_argument("--ms", type=float, help="the sweep's cost for one frame, if it was measured elsewhere")
    options = parser.parse_args()
    if (ms := options.ms) is None:
        plan = Plan(read_experiment(DEMO))
        ms = 1000 * sum(task_seconds(plan, set(plan.keys), has_gpu())) / plan.frames_in(set(plan.keys))
        print(f"{len(plan.experiment.configs)} configs take {ms:.1f} ms a frame, with decoding")
    datasets = (read_dataset(DatasetSettings(path=path)) for path in options.data)
    for name, lengths in (
        {"UA-DETRAC": DETRAC_TEST} | {d.name: [v.length for v in d.videos] for d in datasets}
    ).items():
        times = {count: round(wall_seconds([ms / 1000 * n for n in lengths], count)) for count in (1, 8, 64)}
        print(f"{name}: " + ", ".join(f"{timedelta(seconds=time)} on {count}" for count, time in times.items()))


if __name__ == "__main__":
    main()
