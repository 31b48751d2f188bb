"""`score` and `export`."""

import json
from typing import Annotated

from typer import Argument, Option

from vodbench.cli.app import AsJson, DatasetName, OneDataset, Protocol, Split, app

Config = Annotated[str | None, Option(help="Which config of a run.")]


@app.command()
def score(
    data: OneDataset,
    detections: Annotated[str, Option(metavar="PATH", help="A file, a folder of files, or a run.")],
    split: Split = None,
    protocol: Protocol = None,
    video: Annotated[list[str] | None, Option(help="Score only these videos. May be a pattern, and repeated.")] = None,
    config: Config = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="The detector found nothing in the videos that have no rows.")
    ] = False,
    measures: Annotated[bool, Option("--measures", help="Add a 95% interval, breakdowns and kinds of error.")] = False,
    as_json: AsJson = False,
) -> None:
    """Score stored detections."""
    from vodbench import api
    from vodbench.report.terminal import scores_as_text

    scores = api.score(
        data,
        detections,
        split=split,
        protocol=protocol,
        videos=video or (),
        config=config,
        allow_missing=allow_missing,
        measures=measures,
    )
    print(json.dumps(scores) if as_json else scores_as_text(scores))


@app.command()
def export(
    run: Annotated[str, Argument(help="A run's folder.")],
    format: Annotated[str, Option(metavar="detrac|vid|coco|mot")],
    out: Annotated[str, Option(metavar="PATH", help="A folder for detrac and mot, and a file for vid and coco.")],
    config: Config = None,
    dataset: DatasetName = None,
) -> None:
    """Write one config's boxes in another tool's format."""
    from vodbench import api

    print(api.export(run, config=config, format=format, out=out, dataset=dataset))
