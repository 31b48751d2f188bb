"""`run` and `cluster`."""

import os
import shlex
import socket
from datetime import timedelta
from math import ceil
from typing import Annotated

import typer
from typer import Argument, Option

from vodbench.cli.app import Address, Data, DeviceChoice, app
from vodbench.errors import counted

cluster = typer.Typer(help="Start or stop a Ray head on this machine.", no_args_is_help=True)
app.add_typer(cluster, name="cluster")


@app.command()
def run(
    experiment: Annotated[str | None, Argument(help="An experiment file. Default: the demo.")] = None,
    data: Data = None,
    out: Annotated[str | None, Option(metavar="DIR_OR_URI", help="Default: reports/runs/EXPERIMENT.")] = None,
    workers: Annotated[
        int | None, Option(help="Videos in progress at once; 0 runs without Ray. Default: one per GPU, else per core.")
    ] = None,
    address: Address = None,
    device: DeviceChoice = "auto",
    dry_run: Annotated[
        bool, Option("--dry-run", help="Check everything, list the configs and estimate the time.")
    ] = False,
) -> None:
    """Run an experiment. Run it again to finish what is missing."""
    from vodbench import api

    if dry_run:
        plan = api.dry_run(experiment, data=data or (), out=out, workers=workers, device=device)
        print(*(f"{name}: {frames:,} frames" for name, frames in plan["datasets"].items()), sep="\n")
        print(f"{len(plan['configs'])} configs:", *plan["configs"], sep="\n  ")
        print(f"{plan['frames_to_run']:,} frames are left to run into {plan['out']}")
        if plan["seconds"]:
            time, workers_used = timedelta(seconds=ceil(plan["seconds"])), counted(plan["workers"], "worker")
            print(f"Estimated time: {time} with {workers_used} on {plan['hardware']}, plus start-up")
        return
    done = api.run(experiment, data=data or (), out=out, workers=workers, address=address, device=device)
    print(f"{done.leaderboard}\n", flush=True)
    for failure in done.failures:
        typer.echo(f"failed: {failure.video} of {failure.dataset}: {failure.cause.splitlines()[-1]}", err=True)
    if "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ and "://" not in str(done.path):
        print(f"On the disk of {socket.gethostname()}:")
    print(f"Results: {done.path}\nReport: {done.report}", flush=True)
    raise typer.Exit(1 if done.failures else 0)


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
