"""`score` and `export`."""

import json
from typing import Annotated

from typer import Option

from vodbench.cli.app import AsJson, Protocol, app


@app.command()
def score(
    data: Annotated[str, Option(metavar="PATH", help="The data set's folder.")],
    detections: Annotated[str, Option(metavar="PATH", help="A file, a folder of files, or a run.")],
    split: Annotated[str | None, Option(help="Default: the first of test, val and train with labels.")] = None,
    protocol: Protocol = None,
    video: Annotated[list[str] | None, Option(help="Score only these videos. May be a pattern, and repeated.")] = None,
    config: Annotated[str | None, Option(help="Which config of a run.")] = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="The detector found nothing in the videos that have no rows.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Score stored detections."""
    from vodbench import api
    from vodbench.report.terminal import scores_as_text

    scores = api.score(
        data, detections, split=split, protocol=protocol, videos=video or (), config=config, allow_missing=allow_missing
    )
    print(json.dumps(scores) if as_json else scores_as_text(scores))
