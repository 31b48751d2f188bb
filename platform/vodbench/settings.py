"""Reading users' YAML files into checked settings."""

import re
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from vodbench.errors import BadInput, unknown
from vodbench.files import local_path

MAX_SIDE = 8192  # of a network's input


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


def folder_of(info: ValidationInfo) -> Path:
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


_Side = Annotated[int, Field(ge=32, le=MAX_SIDE)]
Size = Annotated[tuple[_Side, _Side], BeforeValidator(_parse_size)]  # width, height
LocalPath = Annotated[Path, AfterValidator(lambda path, info: local_path(path, folder_of(info)))]
Fraction = Annotated[float, Field(ge=0, le=1)]


class _Loader(yaml.SafeLoader):
    """Leaves scalars as text for the settings' types to read, since YAML 1.1 takes `010` for 8 and `no` for false."""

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


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise BadInput(f"{path}{line}: not valid YAML: {error.problem}") from error
    except (yaml.YAMLError, RecursionError) as error:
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
