"""Arguments that several calls take."""

from pathlib import Path
from typing import Any, get_args

from vodbench.errors import BadInput, unknown
from vodbench.footage import Protocol

PathLike = str | Path


def checked_protocol(name: Any) -> Protocol | None:
    if name is not None and name not in get_args(Protocol):
        raise BadInput(unknown("protocol", name, get_args(Protocol)))
    return name
