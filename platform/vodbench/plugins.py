"""Users' own classes, named as `my_module:MyClass`. Their source travels with them, so workers need no copy."""

import importlib
import os
import sys
import tempfile
import traceback
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from vodbench.digests import digest, module_sources
from vodbench.errors import BadInput, unknown
from vodbench.paths import AnyPath

_imported: dict[str, bytes] = {}  # the source of each of users' files, by its path from its root


def names_a_plugin(name: object) -> bool:
    return ":" in str(name)


@dataclass(frozen=True)
class Plugin:
    name: str
    root: str
    sources: tuple[tuple[str, bytes], ...]  # the module, and those that it imports from the same place
    installed: bool

    @classmethod
    def find(cls, name: str, folder: AnyPath) -> Self:
        """In `folder`, the working folder, or wherever Python finds it."""
        module, _, title = name.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), title)):
            raise BadInput(f"'{name}': expected a module and a class, as in my_module:MyClass")
        top = module.split(".")[0]
        importlib.invalidate_caches()
        spec = PathFinder.find_spec(top, [str(folder), os.getcwd()]) or find_spec(top)
        place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        root = Path(place or ".").parent
        installed = root.name in ("site-packages", "dist-packages")
        sources = module_sources(module, root, only=top if installed else None) if place else {}
        if not sources:
            raise BadInput(f"'{name}': there is no module {module} in {folder}, the working folder or Python's path")
        if top in sys.stdlib_module_names or top == "vodbench":
            raise BadInput(f"'{name}': another module is already called {top}; rename yours")
        return cls(name, str(root), tuple(sorted(sources.items())), installed)

    @cached_property
    def digest(self) -> str:
        return digest(self.name, [(path, text.hex()) for path, text in self.sources])

    def load(self) -> Any:
        module, _, title = self.name.partition(":")
        if any(_imported.get(path) != text for path, text in self.sources):
            self._make_importable()
        try:
            found = vars(_import_without_caching(module))
        except Exception as error:  # whatever the user's code raises
            where = [frame for frame in traceback.extract_tb(error.__traceback__) if self.root in frame.filename]
            place = f"{where[-1].filename}, line {where[-1].lineno}" if where else module
            raise BadInput(f"{place}: cannot be imported: {type(error).__name__}: {error}") from error
        if not isinstance(found.get(title), type):
            raise BadInput(f"{module}: {unknown('class', title, (n for n in found if isinstance(found[n], type)))}")
        return found[title]

    def _make_importable(self) -> None:
        """From where it was found if it is the same there, which keeps the files beside it within reach."""
        root = Path(self.root)
        if not self.installed:
            if not all((root / path).is_file() and (root / path).read_bytes() == text for path, text in self.sources):
                root = Path(_scratch().name, self.digest)
                for path, text in self.sources:
                    (root / path).parent.mkdir(parents=True, exist_ok=True)
                    (root / path).write_bytes(text)
            sys.path[:] = [str(root), *(entry for entry in sys.path if entry != str(root))]
            importlib.invalidate_caches()
        if any(_imported.get(path, text) != text for path, text in self.sources):  # edited since it was imported
            for path, _ in self.sources:
                sys.modules.pop(path.removesuffix(".py").removesuffix("/__init__").replace("/", "."), None)
        _imported.update(self.sources)


@cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="vodbench-plugins-")


def _import_without_caching(module: str) -> Any:
    """Python's cached bytecode misses an edit that keeps the file's size within the same second."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(module)
    finally:
        sys.dont_write_bytecode = before
