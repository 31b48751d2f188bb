"""Paths, and writing files so that a reader never sees half of one."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from vodbench.digests import digest
from vodbench.errors import BadInput

SHIPPED = Path(__file__).resolve().parent / "shipped"  # weights and the demo's experiment


def write_hidden(path: Path, content: bytes) -> Path:
    """Writes beside `path` under a name that Parquet readers skip, ready to be renamed to it."""
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _hidden(path).write_bytes(content)
    return _hidden(path)


def write_atomically(path: Path, content: bytes) -> None:
    with _writing(path):
        os.replace(write_hidden(path, content), path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        with suppress(OSError):
            _hidden(path).unlink()
        raise BadInput(f"{path}: cannot be written: {error.strerror}") from error


def _hidden(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def exclusive(lock: Path) -> Iterator[None]:
    """Keeps a second process from the same work. The lock goes when its process does."""
    with _writing(lock):
        lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(lock).acquire(timeout=0)
        except Timeout as error:
            raise BadInput(f"{lock.parent}: another vodbench is writing here") from error
    with held:
        yield


def safe_name(name: str) -> str:
    """A file name for any text: a readable part, then a hash that keeps different texts apart."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:80] or "x"
    return f"{readable}-{digest(name)[:8]}"


def local_path(text: str | Path, base: Path = Path()) -> Path:
    """An absolute path for what a user typed, relative ones starting at `base`."""
    if re.match(r"[A-Za-z][A-Za-z0-9+]+:/", str(text)):
        raise BadInput(f"{text}: URIs are not supported; give a path on a local or mounted disk")
    return (base / Path(text).expanduser()).resolve()


def output_path(text: str | Path, base: Path = Path()) -> Path:
    """As `local_path`, but never inside the copy that `ray job submit --working-dir` runs in, which Ray deletes."""
    path = local_path(text, base)
    if "working_dir_files" not in path.parts:
        return path
    return Path.home().joinpath("vodbench", *path.parts[path.parts.index("working_dir_files") + 2 :])
