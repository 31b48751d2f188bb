"""Describes a data set."""

from typing import Any

from vodbench.api.arguments import PathLike
from vodbench.datasets.reading import DatasetSettings
from vodbench.files import output_path, write_atomically
from vodbench.settings import blamed_on


def inspect(
    data: PathLike, *, split: str | None = None, full: bool = False, out: PathLike | None = None
) -> dict[str, Any]:
    """What a data set holds, its problems and its ceiling. `out` is a file for a page of plots."""
    from vodbench.inspection import inspect_dataset  # imports scipy and OpenCV
    from vodbench.report.inspection import inspection_as_html

    with blamed_on("inspect"):
        settings = DatasetSettings(path=data, split=split)
    found = inspect_dataset(settings, full)
    if out is not None:
        write_atomically(output_path(out), inspection_as_html(found).encode())
    return found
