"""Reading text, and writing files so that a reader never sees half of one."""

import gzip
import io
import json
import lzma
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO, Any

from platformdirs import user_cache_path

from vodbench.digests import digest
from vodbench.errors import BadInput
from vodbench.paths import AnyPath, RemotePath, cause_of, overlapped, parse_path

SHIPPED = Path(__file__).resolve().parent / "shipped"  # weights and the demo's experiment
UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


@contextmanager
def open_text(path: AnyPath) -> Iterator[IO[str]]:
    """UTF-8, or UTF-16 as Windows saves it. It may be compressed."""
    try:
        with ExitStack() as stack:
            file: Any = stack.enter_context(path.open("rb"))
            if unpack := UNPACKERS.get(path.suffix.lower()):
                file = stack.enter_context(unpack(file))
            yield io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))
    except UnicodeError as error:
        raise BadInput(f"{path}: is not Unicode text; save it as UTF-8 ({error})") from error
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise BadInput(f"{path}: cannot be read: {cause_of(error)}") from error


def read_text(path: AnyPath) -> str:
    with open_text(path) as file:
        return file.read()


def read_json(path: AnyPath) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise BadInput(f"{path}, line {error.lineno}: not valid JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise BadInput(f"{path}: not valid JSON: {error}") from error


def local_copy(file: str | AnyPath) -> Path:
    """The file on this machine's disk. A remote one is fetched once into the user's cache."""
    path = parse_path(file)
    if isinstance(path, Path) and path.parent.parts[-2:] == SHIPPED.parts[-2:]:
        path = SHIPPED / path.name  # each node may have the package in another place
    if not path.is_file():
        raise BadInput(f"{path}: no such file")
    if isinstance(path, Path):
        return path
    info = path.info()
    copy = user_cache_path("vodbench") / "fetched" / digest(str(path), info.size, info.mtime_ns) / path.name
    if not copy.exists():
        with _writing(copy), path.open("rb") as source:
            copy.parent.mkdir(parents=True, exist_ok=True)
            with (partial := copy.with_name(f".{os.getpid()}")).open("wb") as target:
                shutil.copyfileobj(source, target)
            partial.replace(copy)
    return copy


def write_together(*groups: dict[AnyPath, bytes]) -> None:
    """Each file appears whole, and after those of earlier groups. On a disk, none does unless all have room."""
    contents = {path: content for group in groups for path, content in group.items()}
    direct = all(isinstance(path, RemotePath) and path.is_object_store for path in contents)
    staged = {} if direct else {path: _hidden(path) for path in contents}

    def write(path: AnyPath) -> None:
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            staged.get(path, path).write_bytes(contents[path])

    try:
        for group in filter(None, groups):
            list(overlapped(write, group, next(iter(group))))
        for path, hidden in staged.items():
            move(hidden, path)
    except BaseException:
        for hidden in staged.values():
            with suppress(OSError):
                hidden.unlink()
        raise


def write_atomically(path: AnyPath, content: bytes) -> None:
    write_together({path: content})


def publish(local: Path, target: AnyPath) -> None:
    """As `write_atomically`, for a file that may not fit in memory."""
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(target, RemotePath):
            target.upload(local)
        else:
            Path(shutil.copyfile(local, str(_hidden(target)))).replace(target)


def move(source: AnyPath, target: AnyPath) -> None:
    with _writing(target):
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)  # type: ignore[arg-type]


@contextmanager
def _writing(path: AnyPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"{path}: cannot be written: {cause_of(error)}") from error


def _hidden(path: AnyPath) -> AnyPath:
    """A name that Parquet readers skip."""
    return path.with_name(f".{path.name}.partial")


def safe_name(name: str) -> str:
    """A file name for any text: a readable part, then a hash that keeps different texts apart."""
    readable = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:80] or "x"
    return f"{readable}-{digest(name)[:8]}"


def plain_suffix(name: str) -> str:
    """In lower case, and under any compression."""
    path = PurePath(name.lower())
    return PurePath(path.stem).suffix if path.suffix in UNPACKERS else path.suffix


def output_path(text: str | AnyPath, base: AnyPath = Path()) -> AnyPath:
    """As `parse_path`, but never inside the copy that `ray job submit --working-dir` runs in, which Ray deletes."""
    path = parse_path(text, base)
    if isinstance(path, RemotePath) or "working_dir_files" not in path.parts:
        return path
    return Path.home().joinpath("vodbench", *path.parts[path.parts.index("working_dir_files") + 2 :])
