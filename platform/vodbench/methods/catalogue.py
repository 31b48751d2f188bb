"""Finds methods by name. The method `two_detector` is the class `TwoDetector` in methods/two_detector.py."""

import pkgutil
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import create_model

from vodbench import methods
from vodbench.detectors.base import Detector, ImageDetector, SplitDetector
from vodbench.errors import BadInput, unknown
from vodbench.methods.base import Method
from vodbench.settings import Settings

_NOT_METHODS = {"base", "catalogue", "tracking", "following"}


@dataclass(frozen=True, eq=False)
class MethodType:
    build: type
    settings: type[Settings]  # the class's fields, with detectors by name
    detector_needs: dict[str, type]  # what each field that holds a detector must offer

    def instance(self, settings: Mapping[str, Any], detectors: Mapping[str, Detector | None]) -> Method:
        """`settings` are in their JSON form, and `detectors` are by field."""
        return self.build(**dict(self.settings.model_validate(settings)) | dict(detectors))


def method_names() -> list[str]:
    return sorted({module.name for module in pkgutil.iter_modules(methods.__path__)} - _NOT_METHODS)


@cache
def find_method(name: str) -> MethodType:
    if name not in method_names():
        raise BadInput(unknown("method", name, method_names()))
    module = import_module(f"{methods.__name__}.{name}")
    build = next(found for title, found in vars(module).items() if title.lower() == name.replace("_", ""))
    hints = get_type_hints(build, include_extras=True)
    needs = {field: hint for field, hint in hints.items() if hint in (Detector, ImageDetector, SplitDetector)}
    definitions: dict[str, Any] = {
        field.name: (
            str if field.name in needs else hints[field.name],
            ... if field.default is MISSING else field.default,
        )
        for field in fields(build)
    }
    return MethodType(build, create_model(build.__name__, __base__=Settings, **definitions), needs)
