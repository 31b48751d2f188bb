"""The error that users can fix, and helpers for wording messages."""

from collections.abc import Iterable
from difflib import get_close_matches


class BadInput(Exception):
    """The user's files or settings are at fault. The message names the place and the cause."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Iterable[object], most: int = 6) -> str:
    """Joins names with commas, and counts those beyond the first few."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Says that `name` is not among `known`, and offers the nearest or else the choices."""
    choices = list(known)
    by_case = {str(choice).casefold(): choice for choice in choices}
    nearest = [by_case[match] for match in get_close_matches(str(name).casefold(), by_case, n=1)]
    if nearest:
        return f"unknown {kind} '{name}'; did you mean '{nearest[0]}'?"
    return f"unknown {kind} '{name}'; the choices are: {listed(choices, most=12) or 'none'}"
