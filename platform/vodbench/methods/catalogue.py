"""Finds methods by name. `two_detector` is the class `TwoDetector` in methods/two_detector.py."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, get_type_hints

from pydantic import create_model

from vodbench import methods
from vodbench.detectors.base import Detector, ImageDetector, SplitDetector
from vodbench.errors import BadInput, unknown
from vodbench.methods.base import Method
from vodbench.methods.rescoring import Rescoring
from vodbench.plugins import Plugin
from vodbench.settings import Settings, fields_as_settings

_NOT_METHODS = {"base", "catalogue", "tracking", "following", "key_frames", "rescoring"}


@dataclass(frozen=True, eq=False)
class MethodType:
    build: type
    settings: type[Settings]  # the class's fields, with detectors by name, and then those of rescoring
    detector_needs: dict[str, type]  # what each field that holds a detector must offer

    def instance(self, settings: Mapping[str, Any], detectors: Mapping[str, Detector | None]) -> Method:
        """`settings` are in their JSON form, and `detectors` are by field."""
        checked = vars(self.settings.model_validate(settings))
        return self.build(**{key: checked[key] for key in checked.keys() - Rescoring.model_fields} | dict(detectors))


def method_names() -> list[str]:
    return sorted({module.name for module in pkgutil.iter_modules(methods.__path__)} - _NOT_METHODS)


def find_method(method: str | Plugin) -> MethodType:
    return _describe(method.load() if isinstance(method, Plugin) else _our_class(method))


@cache
def _our_class(name: str) -> type:
    if name not in method_names():
        raise BadInput(unknown("method", name, method_names()))
    module = import_module(f"{methods.__name__}.{name}")
    return next(found for title, found in vars(module).items() if title.lower() == name.replace("_", ""))


@cache
def _describe(build: type) -> MethodType:
    definitions = fields_as_settings(build, reserved=(*Rescoring.model_fields, "method", "name"))
    needs = {
        key: hint for key, hint in get_type_hints(build).items() if hint in (Detector, ImageDetector, SplitDetector)
    }
    if not callable(getattr(build, "run", None)) or not needs:
        raise BadInput(f"{build.__name__}: a method needs a field of the type Detector, and a run(self, frames)")
    definitions |= {key: (str, ...) for key in needs}
    definitions |= {key: (field.annotation, field) for key, field in Rescoring.model_fields.items()}
    return MethodType(build, create_model(build.__name__, __base__=Settings, **definitions), needs)
