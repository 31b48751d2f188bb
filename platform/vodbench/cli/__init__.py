"""The `vodbench` command."""

import gc
import signal
import sys
import warnings
from collections.abc import Sequence

from vodbench.cli import inspecting, recommending, results, running, scoring, training  # noqa: F401 (the commands)
from vodbench.cli.app import app
from vodbench.errors import BadInput
from vodbench.progress import log_to_stderr


class _Stopped(BaseException):
    """Unwinds the stack, so that Ray and the locks are let go."""


def _stop(number: int, _frame: object) -> None:
    for later in (signal.SIGINT, signal.SIGTERM):  # Slurm and terminals may send several
        signal.signal(later, signal.SIG_IGN)
    raise _Stopped(number)


def main(arguments: Sequence[str] | None = None) -> None:
    log_to_stderr()
    warnings.filterwarnings("ignore", category=FutureWarning)  # libraries' notes to one another
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        app(arguments, prog_name="vodbench")
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except _Stopped as stopped:
        print("\nStopped. Run the same command again to go on from what is stored.", file=sys.stderr)
        sys.exit(128 + stopped.args[0])
    finally:
        gc.freeze()  # or the interpreter spends a second on torch's objects as it exits
