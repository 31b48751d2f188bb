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

_STOPPING = (signal.SIGINT, signal.SIGTERM)


def main(arguments: Sequence[str] | None = None) -> None:
    log_to_stderr()
    warnings.filterwarnings("ignore", category=FutureWarning)  # libraries' notes to one another
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        for later in _STOPPING:  # Slurm and terminals may send several
            signal.signal(later, signal.SIG_IGN)
        raise KeyboardInterrupt  # the one exception that Ray's waiting lets through

    for number in _STOPPING:
        signal.signal(number, stop)
    try:
        app(arguments, prog_name="vodbench")
    except BadInput as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()  # or the interpreter spends a second on torch's objects as it exits
        if received:
            print("\nStopped. Run the same command again to go on from what is stored.", file=sys.stderr)
            sys.exit(128 + received[0])
