"""Hashes of data, files and code, which decide whether a stored result still holds."""

import ast
import hashlib
import json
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
    """A hash of one of our modules and of all of ours that it imports, read without importing them."""
    found: dict[str, str] = {}
    pending = [module]
    while pending:
        name = pending.pop()
        if name not in found:
            found[name], imports = _source(name)
            pending.extend(imports)
    return digest(found)


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """A module's text and the names that it imports from us. Both are empty for a name that is no module."""
    stem = _SOURCE_ROOT.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.name in _children(stem.parent) else stem.with_suffix(".py")
    if path.name not in _children(path.parent):
        return "", []
    text = path.read_text(encoding="utf-8")
    imports = []
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom) and node.module and node.module.split(".")[0] == "vodbench":
            imports += [f"{node.module}.{alias.name}" for alias in node.names]
            imports += [node.module] if node.module != "vodbench" else []  # which holds only the version
    return text, imports


def _children(folder: Path) -> set[str]:
    """Names in their true case: where the file system ignores case, the class `Frame` is not frame.py."""
    return {child.name for child in folder.iterdir()} if folder.is_dir() else set()
