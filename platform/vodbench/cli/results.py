"""`leaderboard` and `report`."""

import json
from typing import Annotated

from typer import Option

from vodbench.cli.app import AsJson, Protocol, Runs, app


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
