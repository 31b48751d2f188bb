"""Paths on a disk, and URIs that pyarrow opens. Both are used through pathlib's own names."""

import io
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePath, PurePosixPath
from posixpath import normpath
from typing import IO, TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypeAlias, TypeVar
from urllib.parse import unquote

from vodbench.errors import BadInput

if TYPE_CHECKING:
    from pyarrow.fs import FileInfo

T = TypeVar("T")
R = TypeVar("R")

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+]+)://([^/?]*)([^?]*)(\?.*)?", re.DOTALL)
_SECRET_OPTION = re.compile(r"[?&][^=&]*(secret|token|sig|key|password)", re.IGNORECASE)
_REQUESTS_AT_ONCE = 16


@dataclass(frozen=True, order=True)
class RemotePath:
    root: str  # such as s3://bucket
    key: PurePosixPath  # from "/", as typed: a space is a space
    options: str = ""  # the URI's query

    def __str__(self) -> str:
        return f"{self.root}{self.key}{self.options}"

    def __truediv__(self, other: str | PurePath) -> Self:
        return replace(self, key=PurePosixPath(normpath(self.key / other)))

    @property
    def name(self) -> str:
        return self.key.name or self.root.split("://")[1]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return self.key.suffix

    @property
    def parent(self) -> Self:
        return replace(self, key=self.key.parent)

    def with_name(self, name: str) -> Self:
        return self.parent / name

    def exists(self) -> bool:
        return self.info().type.name != "NotFound"

    def is_file(self) -> bool:
        return self.info().is_file

    def is_dir(self) -> bool:
        return self.info().type.name == "Directory"

    def info(self) -> "FileInfo":
        try:
            return self._call("get_file_info")
        except OSError as error:
            raise BadInput(f"{self}: cannot be reached: {error}") from error

    def entries(self, recursive: bool = False) -> dict[str, "FileInfo"]:
        """By their paths from here. A folder that is not there has none."""
        from pyarrow.fs import FileSelector

        system, path = self._located()
        try:
            found = system.get_file_info(FileSelector(path, allow_not_found=True, recursive=recursive))
        except OSError as error:
            raise BadInput(f"{self}: cannot be listed: {error}") from error
        return {info.path[len(path) :].lstrip("/"): info for info in found}

    def open(self, mode: Literal["rb"]) -> IO[bytes]:
        return io.BufferedReader(_Unbuffered(self._call("open_input_file")), 1 << 20)

    def read_bytes(self) -> bytes:
        with self._call("open_input_file") as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self._call("open_output_stream", compression=None) as file:
            file.write(content)

    def upload(self, local: Path) -> None:
        with local.open("rb") as source, self._call("open_output_stream", compression=None) as target:
            shutil.copyfileobj(source, target)

    def mkdir(self, parents: bool, exist_ok: bool) -> None:
        if not self.is_object_store:
            self._call("create_dir", recursive=parents)

    def unlink(self, missing_ok: bool = False) -> None:
        if not missing_ok or self.exists():
            self._call("delete_file")

    def replace(self, target: "AnyPath") -> None:
        if not isinstance(target, RemotePath):
            raise TypeError(f"cannot move {self} to a disk")
        self._call("move", target._located()[1])

    @property
    def is_object_store(self) -> bool:
        """These have no real folders, and show an object only once it is whole."""
        return self.root.startswith(("s3", "gs", "gcs"))

    def _call(self, action: str, *arguments: Any, **options: Any) -> Any:
        system, path = self._located()
        return getattr(system, action)(path, *arguments, **options)

    def _located(self) -> tuple[Any, str]:
        system, base = _file_system(self.root, self.options, os.getpid())
        return system, f"{base.rstrip('/')}{self.key}".rstrip("/") or "/"


class _Unbuffered(io.RawIOBase):
    """pyarrow's files lack what Python's buffered and text readers need."""

    def __init__(self, file: Any) -> None:
        self.readinto, self.seek, self.tell = file.readinto, file.seek, file.tell  # type: ignore[method-assign]

    def readable(self) -> bool:
        return True

    seekable = readable


@cache
def _file_system(root: str, options: str, _process: int) -> tuple[Any, str]:
    from pyarrow import ArrowException
    from pyarrow.fs import FileSystem

    try:
        return FileSystem.from_uri(f"{root}/{options}")
    except (ArrowException, OSError, ValueError, ImportError) as error:
        raise BadInput(f"{root}: cannot be opened: {error}") from error


AnyPath: TypeAlias = Path | RemotePath


def parse_path(text: str | AnyPath, base: AnyPath = Path()) -> AnyPath:
    """An absolute path for what a user typed, relative ones starting at `base`."""
    if isinstance(text, RemotePath):
        return text
    if uri := _URI.fullmatch(str(text)):
        scheme, host, key, options = uri[1].lower(), uri[2], uri[3], uri[4] or ""
        if scheme == "file":
            return Path(unquote(key)).resolve()
        if re.search(r":.*@", host) or (":" in host and "@" in key) or _SECRET_OPTION.search(options):
            raise BadInput(f"a {scheme}:// URI holds credentials, which would be stored. Put them in the environment")
        return RemotePath(f"{scheme}://{host}", PurePosixPath("/"), options) / key.lstrip("/")
    if re.match(r"(s3|gs|gcs|hdfs|abfss?):/", str(text)):
        raise BadInput(f"{text}: a URI needs two slashes, which pathlib.Path drops. Give it as text")
    path = Path(text).expanduser()
    return base / path if isinstance(base, RemotePath) and not path.is_absolute() else Path(str(base), path).resolve()


class Listing(NamedTuple):
    folders: list[str]
    files: list[str]


def listing(folder: AnyPath) -> Listing:
    """Sorted names, less the hidden ones. A missing folder has none."""
    if isinstance(folder, RemotePath):
        found = {name: not info.is_file for name, info in folder.entries().items()}
    elif folder.is_dir():
        with os.scandir(folder) as entries:
            found = {entry.name: entry.is_dir() for entry in entries}
    else:
        found = {}
    names = sorted(name for name in found if name[0] != ".")
    return Listing([name for name in names if found[name]], [name for name in names if not found[name]])


def files_under(folder: AnyPath) -> list[str]:
    """The sorted paths from `folder` of all files in and below it, hidden ones too."""
    if isinstance(folder, RemotePath):
        return sorted(name for name, info in folder.entries(recursive=True).items() if info.is_file)
    skip = len(str(folder)) + 1
    return sorted(f"{parent}/{name}"[skip:] for parent, _, names in os.walk(folder) for name in names)


def versions(folder: AnyPath, names: Iterable[str]) -> list[tuple[int, int]]:
    """Each file's size and time of change, which stand in for its content."""
    if isinstance(folder, Path):
        return [(stat.st_size, stat.st_mtime_ns) for stat in (os.stat(f"{folder}/{name}") for name in names)]
    files = [folder / name for name in names]
    infos = {parent: parent.entries() for parent in {file.parent for file in files}}
    return [((info := infos[file.parent][file.name]).size, info.mtime_ns) for file in files]


def overlapped(work: Callable[[T], R], items: Iterable[T], near: AnyPath) -> Iterator[R]:
    """`map`, but several at once if the work waits for a remote store."""
    if isinstance(near, Path):
        yield from map(work, items)
    else:
        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            yield from pool.map(work, items)


def cause_of(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
