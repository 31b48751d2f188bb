"""`leaderboard`, `report`, `compare` and `check`."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

from vodbench.cli.app import AsJson, DatasetName, Protocol, Runs, app
from vodbench.errors import counted


@app.command()
def leaderboard(
    runs: Runs,
    protocol: Protocol = None,
    format: Annotated[str, Option(metavar="table|json|csv|markdown|latex")] = "table",
    as_json: AsJson = False,
) -> None:
    """Rank the configs of one or more runs."""
    from vodbench import api
    from vodbench.api.arguments import checked_choice
    from vodbench.report.board import BoardFormat

    form = checked_choice("format", "json" if as_json else format, BoardFormat)
    print(api.leaderboard(*runs, protocol=protocol).to_text(form))


@app.command()
def report(
    runs: Runs,
    protocol: Protocol = None,
    out: Annotated[str, Option(metavar="FILE.html")] = "report.html",
    pictures: Annotated[bool, Option(help="Include the pictures that the runs hold.")] = True,
) -> None:
    """Write one HTML report for one or more runs."""
    from vodbench import api

    print(api.report(*runs, protocol=protocol, out=out, pictures=pictures))


@app.command()
def compare(
    runs: Runs,
    config: Annotated[list[str], Option(help="Give it twice, or once for a config that two runs have.")],
    dataset: DatasetName = None,
    protocol: Protocol = None,
    as_json: AsJson = False,
) -> None:
    """Test whether two configs differ, and show all their measures."""
    from vodbench import api

    comparison = api.leaderboard(*runs, protocol=protocol).compare(*config, dataset=dataset)
    print(json.dumps(comparison.to_record()) if as_json else comparison)


@app.command()
def check(
    run: Annotated[str, Argument(help="A run's folder.")],
    baseline: Annotated[str, Option(metavar="RUN", help="The run that it must not be worse than.")],
    ap_margin: Annotated[float, Option(help="Points of AP.")] = 0.5,
    cost_margin: Annotated[float, Option(help="Percent of MACs.")] = 5.0,
    time_margin: Annotated[float, Option(help="Percent of time, where the hardware is the same.")] = 25.0,
) -> None:
    """Exit with 1 if a run is worse than its baseline by more than a margin."""
    from vodbench import api
    from vodbench.report.terminal import printable

    found = api.check(run, baseline, ap_margin=ap_margin, cost_margin=cost_margin, time_margin=time_margin)
    verdict = counted(len(found.faults), "fault") if found.faults else "No fault"
    print(
        *map(printable, [*found.faults, *found.notes]), f"{verdict} in {counted(found.compared, 'config')}.", sep="\n"
    )
    raise typer.Exit(1 if found.faults else 0)
