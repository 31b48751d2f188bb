"""The application, and options that several commands have.

A command imports the library only when it is called, which keeps --help quick.
"""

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

Runs = Annotated[list[str], Argument(metavar="RUN...", help="Folders of runs.")]
Protocol = Annotated[str | None, Option(metavar="vid|detrac|coco", help="Default: the data set's own.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON value, with accuracy from 0 to 1.")]
Data = Annotated[list[str] | None, Option(metavar="PATH", help="Use this data set instead. May be repeated.")]
Address = Annotated[str | None, Option(help="A running Ray cluster. Default: RAY_ADDRESS, else start one here.")]
DeviceChoice = Annotated[str, Option(metavar="auto|cpu|gpu", help="auto uses GPUs if there are any.")]
OneDataset = Annotated[str, Option(metavar="PATH", help="The data set's folder, or its file of labels.")]
Split = Annotated[str | None, Option(help="Default: the first of test, val and train with labels.")]
DatasetName = Annotated[str | None, Option(help="Which data set, if the run has several.")]
