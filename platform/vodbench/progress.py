"""Progress on standard error: one line that is rewritten in a terminal, and a new line now and then in a log."""

import logging
import sys
from datetime import timedelta
from time import monotonic
from typing import Self

_SECONDS_BETWEEN_LINES = {True: 0.25, False: 10.0}  # by whether it is a terminal
_CLEAR_LINE = "\r\x1b[K"


def log_to_stderr() -> None:
    """Shows our own messages, and not those of every library."""
    log = logging.getLogger("vodbench")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False


class Progress:
    def __init__(self, total: int, unit: str, done: int = 0) -> None:
        self._total, self._unit, self._done = total, unit, done
        self._terminal = sys.stderr.isatty()
        self._shown_at = monotonic()
        self._first: tuple[float, int] | None = None  # the rate is taken from here, which leaves loading out
        self._started = self._shown_at, done
        self.note = ""

    def __enter__(self) -> Self:
        self._show()
        return self

    def __exit__(self, *_: object) -> None:
        self._show(last=True)

    def advance(self, count: int) -> None:
        self._done = min(self._total, self._done + count)
        if monotonic() - self._shown_at >= _SECONDS_BETWEEN_LINES[self._terminal]:
            self._show()
        if count and self._first is None:
            self._first = monotonic(), self._done

    def say(self, message: str) -> None:
        """Prints a line that stays."""
        print(_CLEAR_LINE * self._terminal + message, file=sys.stderr, flush=True)

    def _show(self, last: bool = False) -> None:
        now = self._shown_at = monotonic()
        parts = [f"{self._done:,}/{self._total:,} {self._unit} ({self._done / max(self._total, 1):.0%})"]
        since, done_then = self._first if self._first and self._first[1] < self._done else self._started
        if self._done > done_then and (last or since > self._started[0]):
            rate = (self._done - done_then) / max(now - since, 1e-6)
            left = timedelta(seconds=round((self._total - self._done) / rate))
            parts += [f"{rate:,.{1 if rate >= 1 else 2}f} {self._unit}/s", f"{left} left"]
        line = ", ".join(filter(None, [*parts, self.note]))
        start, end = (_CLEAR_LINE, "\n" if last else "") if self._terminal else ("", "\n")
        print(start + line, end=end, file=sys.stderr, flush=True)
