"""`inspect`."""

import json
from typing import Annotated

from typer import Option

from vodbench.cli.app import AsJson, OneDataset, Split, app


@app.command()
def inspect(
    data: OneDataset,
    split: Split = None,
    out: Annotated[str | None, Option(metavar="FILE.html", help="Also write a page of plots.")] = None,
    full: Annotated[bool, Option("--full", help="Take no samples, however large the data set.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what a data set holds, what is wrong with its labels, and how far frames can be skipped."""
    from vodbench import api
    from vodbench.report.inspection import inspection_as_text

    found = api.inspect(data, split=split, full=full, out=out)
    print(json.dumps(found) if as_json else inspection_as_text(found))
