"""Hashes of data, files and code, which decide whether a stored result still holds."""

import ast
import hashlib
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

_SOURCE_ROOT = Path(__file__).parent.parent


def digest(*parts: object) -> str:
    """A short hash of arrays and of anything that JSON can hold."""
    state = hashlib.sha256()
    for part in parts:
        data = part.tobytes() if isinstance(part, np.ndarray) else json.dumps(part, sort_keys=True).encode()
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()[:20]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@cache
def code_digest(module: str) -> str:
    """A hash of one of our modules and of all of ours that it imports."""
    sources = module_sources(module, _SOURCE_ROOT, only="vodbench", with_packages=False)
    return digest({path: hashlib.sha256(text).hexdigest() for path, text in sources.items()})


def module_sources(module: str, root: Path, only: str | None = None, with_packages: bool = True) -> dict[str, bytes]:
    """A module's file and those under `root` that it imports, by their paths from there. None is run.

    `only` keeps to one top package. `with_packages` takes in the `__init__.py` files on the way to each.
    """
    sources: dict[str, bytes] = {}
    pending, seen = [module], set[str]()
    while pending:
        name = pending.pop()
        top = name.partition(".")[0]
        if name in seen or top != (only or top) or name == "vodbench" or (top == "vodbench" and only is None):
            continue
        seen.add(name)
        pending += [name.rpartition(".")[0]] if with_packages and "." in name else []
        if path := _file_of(name, root):
            sources[path] = (root / path).read_bytes()
            pending += _imports(sources[path], path.rpartition("/")[0].replace("/", "."))
    return sources


def _file_of(module: str, root: Path) -> str | None:
    stem = module.replace(".", "/")
    for path in (f"{stem}/__init__.py", f"{stem}.py"):
        # Where the file system ignores case, the class `Frame` must not be taken for frame.py.
        if (root / path).is_file() and any(
            child.stem == (root / stem).name for child in (root / stem).parent.iterdir()
        ):
            return path
    return None


@cache
def _imports(text: bytes, package: str) -> list[str]:
    with suppress(SyntaxError, ValueError):  # importing it will say where
        return list(_imported_names(ast.parse(text).body, package))
    return []


def _imported_names(statements: list[ast.stmt], package: str) -> Iterator[str]:
    for node in statements:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = package.split(".")[: len(package.split(".")) + 1 - node.level] if node.level else []
            base = ".".join(filter(None, [*above, node.module]))
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
        else:
            for block in ("body", "orelse", "finalbody", "handlers", "cases"):
                yield from _imported_names(getattr(node, block, []), package)
