"""The `vodbench` command."""

import logging
import sys
from collections.abc import Sequence

from vodbench.cli.commands import app
from vodbench.errors import BadInput


def main(arguments: Sequence[str] | None = None) -> None:
    log = logging.getLogger("vodbench")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(arguments, prog_name="vodbench")
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
