"""The `vodbench` command."""

import gc
import sys
import warnings
from collections.abc import Sequence

from vodbench.cli import inspecting, recommending, results, running, scoring, training  # noqa: F401 (the commands)
from vodbench.cli.app import app
from vodbench.errors import BadInput
from vodbench.progress import log_to_stderr


def main(arguments: Sequence[str] | None = None) -> None:
    log_to_stderr()
    warnings.filterwarnings("ignore", category=FutureWarning)  # libraries' notes to one another
    try:
        app(arguments, prog_name="vodbench")
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or the interpreter spends a second on torch's objects as it exits
