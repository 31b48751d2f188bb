"""Arguments that several calls take."""

from collections.abc import Sequence
from typing import Any, get_args

from vodbench.errors import BadInput, unknown
from vodbench.paths import AnyPath, parse_path
from vodbench.settings import as_list

PathLike = str | AnyPath  # a path, or a URI such as s3://bucket/folder


def checked_choice(kind: str, name: str, choices: Any) -> Any:
    """`choices` is a Literal."""
    if name.lower() not in get_args(choices):
        raise BadInput(unknown(kind, name, get_args(choices)))
    return name.lower()


def parsed_paths(given: PathLike | Sequence[PathLike]) -> list[AnyPath]:
    return list(dict.fromkeys(map(parse_path, as_list(given))))
