"""`recommend`, and the commands that put its winner to use."""

import json
import shlex
from dataclasses import asdict
from typing import Annotated

import typer
from typer import Argument, Option

from vodbench.cli.app import AsJson, DeviceChoice, Split, app

Experiment = Annotated[str, Argument(help="An experiment file, such as the winner.yaml of `recommend`.")]
Config = Annotated[str | None, Option(help="Which config, if it has several.")]
CameraRate = Annotated[float | None, Option(help="The cameras' frames per second. Default: the footage's.")]
_MODEL = "An .onnx file, a model of the Hugging Face hub, weights from `train`, d0 to d7, or settings in braces"


@app.command()
def recommend(
    data: Annotated[str, Option(metavar="PATH", help="A video file, or a folder with one for each camera.")],
    detector: Annotated[list[str] | None, Option(metavar="MODEL", help=f"{_MODEL}. May be repeated.")] = None,
    reference: Annotated[
        str | None, Option(metavar="MODEL", help="It stands in for labels. Default: the first detector.")
    ] = None,
    threshold: Annotated[float, Option(help="The score from which the reference's boxes count.")] = 0.5,
    min_fps: Annotated[float | None, Option(help="Budget: frames per second of one stream on this machine.")] = None,
    max_gmacs: Annotated[float | None, Option(help="Budget: GMACs per frame.")] = None,
    max_lookahead: Annotated[int | None, Option(help="Budget: frames that it may wait for. 0 is causal.")] = None,
    classes: Annotated[list[str] | None, Option(metavar="NAME,...", help="Only these classes.")] = None,
    ignore: Annotated[
        list[str] | None, Option(metavar="[CAMERA:]X1,Y1,X2,Y2", help="A region. May be repeated.")
    ] = None,
    search_time: Annotated[
        float | None, Option(metavar="SECONDS", help="Default: a few clips, in under 240 s.")
    ] = None,
    cameras: Annotated[int | None, Option(help="Also find the machines that this many cameras need.")] = None,
    fps: CameraRate = None,
    protocol: Annotated[str | None, Option(metavar="vid|detrac|coco", help="Default: vid without labels.")] = None,
    split: Split = None,
    threads: Annotated[int | None, Option(help="For one stream. Default: the cores, up to 8.")] = None,
    pictures: Annotated[bool, Option("--pictures", help="Put pictures of the footage in the report.")] = False,
    out: Annotated[str | None, Option(metavar="DIR", help="Default: reports/runs/recommend-DATA.")] = None,
    device: DeviceChoice = "auto",
    as_json: AsJson = False,
) -> None:
    """Find what to run on your own cameras. It needs no labels."""
    from vodbench import api

    done = api.recommend(
        data,
        detectors=detector or (),
        reference=reference,
        threshold=threshold,
        min_fps=min_fps,
        max_gmacs=max_gmacs,
        max_lookahead=max_lookahead,
        classes=classes or (),
        ignore=ignore or (),
        search_time=search_time,
        cameras=cameras,
        fps=fps,
        protocol=protocol,
        split=split,
        threads=threads,
        pictures=pictures,
        out=out,
        device=device,
    )
    use = f"vodbench apply {shlex.quote(str(done.experiment))} VIDEO --min-score {done.findings.score_threshold:g}"
    typer.echo(f"{done.findings.as_text()}\n\nUse it: {use}\nResults: {done.path}\nReport: {done.report}", err=as_json)
    if as_json:
        print(json.dumps(done.row | {"capacity": [asdict(found) for found in done.capacities]}))


@app.command()
def apply(
    experiment: Experiment,
    video: Annotated[str, Argument(help="A video file, or a folder of images.")],
    out: Annotated[str, Option(metavar="DIR")] = ".",
    config: Config = None,
    min_score: Annotated[float, Option(help="Of the boxes that are drawn.")] = 0.5,
    device: DeviceChoice = "auto",
) -> None:
    """Write a video's boxes, and a copy with them drawn in."""
    from vodbench import api

    print(*api.apply(experiment, video, out=out, config=config, min_score=min_score, device=device), sep="\n")


@app.command()
def capacity(
    experiment: Experiment,
    fps: CameraRate = None,
    streams: Annotated[int | None, Option(help="Try just this many. Default: find the most.")] = None,
    seconds: Annotated[float, Option(help="Of each try.")] = 10.0,
    config: Config = None,
    device: DeviceChoice = "auto",
    as_json: AsJson = False,
) -> None:
    """Play a config as live streams on this machine. Exit with 1 if they are not sustained."""
    from vodbench import api
    from vodbench.recommend.findings import capacity_table
    from vodbench.report.terminal import titled

    found = api.capacity(experiment, fps=fps, streams=streams, seconds=seconds, config=config, device=device)
    print(json.dumps(asdict(found)) if as_json else titled([], capacity_table([found], None)))
    raise typer.Exit(0 if found.sustained else 1)
