"""The commands. Each imports the library only when it is called, which keeps --help quick."""

import json
import shlex
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer(
    help="Measures which way of running an object detector on video is the most accurate for a budget.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
cluster = typer.Typer(help="Start or stop a Ray head on this machine.", no_args_is_help=True)
app.add_typer(cluster, name="cluster")

Runs = Annotated[list[str], Argument(metavar="RUN...", help="Folders of runs.")]
Protocol = Annotated[str | None, Option(metavar="vid|detrac|coco", help="Default: the data set's own.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value, with accuracy from 0 to 1.")]
Data = Annotated[list[str] | None, Option(metavar="PATH", help="Use this data set instead. May be repeated.")]
Address = Annotated[str | None, Option(help="A running Ray cluster. Default: RAY_ADDRESS, else start one here.")]
DeviceChoice = Annotated[str, Option(metavar="auto|cpu|gpu", help="auto uses GPUs if there are any.")]


@app.command()
def run(
    experiment: Annotated[str | None, Argument(help="An experiment file. Default: the demo.")] = None,
    data: Data = None,
    out: Annotated[str | None, Option(metavar="DIR", help="Default: reports/runs/EXPERIMENT.")] = None,
    workers: Annotated[
        int | None, Option(help="Videos in progress at once; 0 runs without Ray. Default: one per GPU, else per core.")
    ] = None,
    address: Address = None,
    device: DeviceChoice = "auto",
    dry_run: Annotated[bool, Option("--dry-run", help="Check everything and list the configs.")] = False,
) -> None:
    """Run an experiment. Run it again to finish what is missing."""
    from vodbench import api

    if dry_run:
        plan = api.dry_run(experiment, data=data or (), out=out)
        print(*(f"{name}: {frames:,} frames" for name, frames in plan["datasets"].items()), sep="\n")
        print(f"{len(plan['configs'])} configs:", *plan["configs"], sep="\n  ")
        print(f"{plan['frames_to_run']:,} frames are left to run into {plan['out']}")
        return
    done = api.run(experiment, data=data or (), out=out, workers=workers, address=address, device=device)
    print(f"{done.leaderboard}\n\nResults: {done.path}\nReport: {done.report}", flush=True)
    for failure in done.failures:
        typer.echo(f"failed: {failure.video} of {failure.dataset}: {failure.cause.splitlines()[-1]}", err=True)
    raise typer.Exit(1 if done.failures else 0)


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


@app.command()
def leaderboard(runs: Runs, protocol: Protocol = None, as_json: AsJson = False) -> None:
    """Rank the configs of one or more runs."""
    from vodbench import api

    board = api.leaderboard(*runs, protocol=protocol)
    print(json.dumps(board.to_records()) if as_json else board)


@app.command()
def report(
    runs: Runs, protocol: Protocol = None, out: Annotated[str, Option(metavar="FILE.html")] = "report.html"
) -> None:
    """Write one HTML report for one or more runs."""
    from vodbench import api

    print(api.report(*runs, protocol=protocol, out=out))


@app.command()
def train(
    recipe: Annotated[str, Argument(help="A recipe file.")],
    data: Data = None,
    out: Annotated[
        str | None, Option(metavar="PATH", help="The weights' folder, or the last step's .safetensors file.")
    ] = None,
    workers: Annotated[
        int | None, Option(help="Processes that train together. Default: one per GPU, else one.")
    ] = None,
    address: Address = None,
    device: DeviceChoice = "auto",
) -> None:
    """Train the weights of a recipe. Run it again to resume."""
    from vodbench import api

    print(*api.train(recipe, data=data or (), out=out, workers=workers, address=address, device=device), sep="\n")


@cluster.command()
def start() -> None:
    """Start a head for `ray job submit`, and print the exports that reach it."""
    from vodbench.cluster.head import start_head

    variables = start_head()
    typer.echo("Ray is running. Set these, then use `ray job submit`:", err=True)
    print(*(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), sep="\n")


@cluster.command()
def stop() -> None:
    """Stop that head, and no other Ray."""
    from vodbench.cluster.head import stop_head

    typer.echo("Ray has stopped." if stop_head() else "No head of vodbench's was running.", err=True)
