"""Keeps a second process from the same work."""

import os
import secrets
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil
from filelock import FileLock, Timeout

from vodbench.errors import BadInput
from vodbench.files import write_atomically
from vodbench.paths import AnyPath, RemotePath, cause_of

_RENEW_S = 3.0
_SETTLE_S = 0.3  # for a rival who saw the lease free at the same moment to write

StillHeld = Callable[[], None]  # raises if another process has taken over


@contextmanager
def exclusive(lock: AnyPath) -> Iterator[StillHeld]:
    """The lock goes when its process does."""
    if isinstance(lock, RemotePath):
        with _leased(lock) as still_held:
            yield still_held
        return
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = FileLock(lock).acquire(timeout=0)
    except Timeout as error:
        raise _taken(lock) from error
    except OSError as error:
        raise BadInput(f"{lock.parent}: cannot be written: {cause_of(error)}") from error
    with held:
        yield lambda: None


@contextmanager
def _leased(lock: RemotePath) -> Iterator[StillHeld]:
    """An object store has no locks. The holder keeps rewriting this file, and one that stays the same is free."""
    if seen := _read(lock):
        host, pid = seen.split()[:2]
        if host != socket.gethostname() or psutil.pid_exists(int(pid)):
            for _ in range(8):
                time.sleep(_RENEW_S / 2)
                if _read(lock) not in (seen, ""):
                    raise _taken(lock)
    holder, done = f"{socket.gethostname()} {os.getpid()} {secrets.token_hex(8)}", Event()

    def write() -> None:
        write_atomically(lock, f"{holder} {time.time()}".encode())

    def still_held() -> None:
        if not _read(lock).startswith(holder):
            raise _taken(lock)

    def renew() -> None:
        while not done.wait(_RENEW_S):
            with suppress(BadInput, OSError):
                still_held()
                write()

    write()
    time.sleep(_SETTLE_S)
    still_held()
    renewer = Thread(target=renew, daemon=True)
    renewer.start()
    try:
        yield still_held
    finally:
        done.set()
        renewer.join()
        with suppress(BadInput, OSError):
            still_held()
            lock.unlink()


def _read(lock: RemotePath) -> str:
    try:
        return lock.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise BadInput(f"{lock.parent}: cannot be reached: {error}") from error


def _taken(lock: AnyPath) -> BadInput:
    return BadInput(f"{lock.parent}: another vodbench is writing here")
