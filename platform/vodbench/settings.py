"""Reading users' YAML files into checked settings."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from vodbench.errors import BadInput, unknown
from vodbench.files import local_copy, read_text
from vodbench.paths import AnyPath, RemotePath, parse_path

_MOST_DEPTH, _MOST_VALUES = 32, 1_000_000  # in a YAML file, with its aliases written out
_LONGEST_INPUT_SIDE = 8192


class Settings(BaseModel):
    """Validate with `context={"folder": ...}`, where relative paths start."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("setting", key, cls.model_fields))
        return given


def folder_of(info: ValidationInfo) -> AnyPath:
    return (info.context or {}).get("folder", Path())


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _parse_size(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return value
    match = re.fullmatch(r"(\d+)(?:\s*[x\u00d7]\s*(\d+))?", str(value).strip(), re.IGNORECASE)
    if not match:
        raise ValueError(f"expected WIDTHxHEIGHT, such as 640x360; got '{value}'")
    return int(match[1]), int(match[2] or match[1])


def _parse_path(value: Any, info: ValidationInfo) -> AnyPath:
    if not isinstance(value, str | Path | RemotePath):
        raise ValueError("expected a path")
    return parse_path(value, folder_of(info))


Side = Annotated[int, Field(ge=32, le=_LONGEST_INPUT_SIDE)]
Size = Annotated[tuple[Side, Side], BeforeValidator(_parse_size)]  # width, height
PathSetting = Annotated[AnyPath, PlainValidator(_parse_path), PlainSerializer(str, when_used="json")]  # or a URI
Fraction = Annotated[float, Field(ge=0, le=1)]


def fields_as_settings(given: type, reserved: Collection[str]) -> dict[str, Any]:
    """A dataclass's fields, in the form that pydantic's `create_model` takes. Paths start at the file's folder."""
    if not is_dataclass(given):
        raise BadInput(f"{given.__name__}: must be a dataclass, whose fields are its settings")
    try:
        hints = get_type_hints(given, include_extras=True)
    except NameError as error:
        raise BadInput(f"{given.__name__}: the type of a field is not imported: {error}") from error
    paths: dict[Any, Any] = {Path: PathSetting, Path | None: PathSetting | None}
    definitions: dict[str, Any] = {}
    for field in (field for field in fields(given) if field.init):
        if field.name in reserved:
            raise BadInput(f"{given.__name__}: a field may not be called '{field.name}', which vodbench uses")
        default = field.default if field.default_factory is MISSING else field.default_factory()
        hint = next((own for plain, own in paths.items() if plain == hints[field.name]), hints[field.name])
        definitions[field.name] = hint, ... if default is MISSING else default
    return definitions


def files_among(values: Iterable[object]) -> list[Path]:
    """The files that settings name, on this machine's disk."""
    paths = [value for value in values if isinstance(value, AnyPath) and not value.is_dir()]
    return [local_copy(path) for path in paths]


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the settings' types to read, since YAML 1.1 takes `010` for 8 and `no` for false."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = 0
        self._sizes: dict[int, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        mark = self.peek_event().start_mark
        self._depth += 1
        if self._depth > _MOST_DEPTH:
            raise yaml.MarkedYAMLError(problem=f"it is nested more than {_MOST_DEPTH} deep", problem_mark=mark)
        is_alias, node = self.check_event(yaml.AliasEvent), super().compose_node(parent, index)
        self._depth -= 1
        if not is_alias:
            children = [] if isinstance(node, yaml.ScalarNode) else node.value
            children = [part for pair in children for part in pair] if isinstance(node, yaml.MappingNode) else children
            # A child that has no size yet holds itself.
            self._sizes[id(node)] = 1 + sum(self._sizes.get(id(child), _MOST_VALUES) for child in children)
            if self._sizes[id(node)] > _MOST_VALUES:
                raise yaml.MarkedYAMLError(problem=f"it has more than {_MOST_VALUES:,} values", problem_mark=mark)
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag in ("bool", "int", "float", "timestamp"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_yaml(path: AnyPath) -> dict[str, Any]:
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: object) -> dict[str, Any]:
    try:
        content = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{path}{line}: not valid YAML: {error.problem}") from error
    except yaml.YAMLError as error:
        raise BadInput(f"{path}: not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise BadInput(f"{path}: expected settings in the form 'key: value'")
    return content


@contextmanager
def blamed_on(place: object) -> Iterator[None]:
    """Puts `place` in front of any complaint about input, pydantic's included."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(str(part + 1 if isinstance(part, int) else part) for part in fault["loc"])
        cause = fault["msg"].removeprefix("Value error, ")
        if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
            cause += f"; got '{fault['input']}'"
        raise BadInput(": ".join(filter(None, [str(place), where, cause]))) from error
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from error
