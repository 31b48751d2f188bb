"""The experiment file: data sets, detectors, and sweeps of methods that expand into configs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from vodbench.datasets.reading import DatasetList, DatasetSettings, chosen_datasets
from vodbench.detectors.base import ImageDetector, SplitDetector
from vodbench.detectors.kinds import DetectorSettings, parse_detector
from vodbench.errors import BadInput, listed, unknown
from vodbench.files import SHIPPED
from vodbench.footage import Protocol
from vodbench.methods.base import Method, ReadsPixels
from vodbench.methods.catalogue import find_method
from vodbench.settings import Settings, as_list, blamed_on, read_yaml

DEMO = SHIPPED / "demo.yaml"
MAX_CONFIGS = 10_000
Pictures = Literal["auto", "all", "none"]  # in the report; auto leaves out those of a user's own footage
_NEEDS: dict[type, str] = {
    ImageDetector: "a detector that takes pixels",
    SplitDetector: "a detector that can be split into backbone and heads (efficientdet or torchvision)",
}


@dataclass(frozen=True)
class Config:
    """A method with one value for each of its settings."""

    name: str
    method: str
    settings: dict[str, Any]  # detectors by name

    @property
    def detectors(self) -> dict[str, str]:
        """The name of the detector in each field that holds one."""
        return {field: self.settings[field] for field in find_method(self.method).detector_needs}

    @cached_property
    def unbound(self) -> Method:
        """The method without its detectors, to ask what it needs."""
        return find_method(self.method).instance(self.settings, dict.fromkeys(self.detectors))

    @property
    def reads_pixels(self) -> bool:
        return isinstance(self.unbound, ReadsPixels)

    @property
    def weights_file(self) -> Path | None:
        """The weights of the method's own networks."""
        return self.unbound.weights_file() if isinstance(self.unbound, ReadsPixels) else None


@dataclass(frozen=True)
class Experiment:
    path: Path
    datasets: Sequence[DatasetSettings]
    detectors: dict[str, DetectorSettings]  # those that a config uses
    configs: Sequence[Config]
    threads: int
    pictures: Pictures

    def describe(self) -> dict[str, Any]:
        """In the form of an experiment file, with every sweep and default written out."""
        return {
            "datasets": [dataset.model_dump(mode="json", exclude_none=True) for dataset in self.datasets],
            "detectors": {name: d.model_dump(mode="json", exclude_none=True) for name, d in self.detectors.items()},
            "methods": [{"method": c.method, **c.settings, "name": c.name} for c in self.configs],
            "threads": self.threads,
            "pictures": self.pictures,
        }


class _File(Settings):
    datasets: DatasetList = ()
    detectors: dict[str, dict[str, Any]] = Field(default_factory=dict)
    methods: Annotated[list[dict[str, Any]], BeforeValidator(as_list), Field(min_length=1)]
    protocol: Protocol | None = None  # for each data set that names none
    threads: int = Field(default=1, ge=1)
    pictures: Pictures = "auto"


def read_experiment(path: Path, data: Sequence[Path] = ()) -> Experiment:
    """`data` replaces the file's data sets."""
    content = read_yaml(path)
    with blamed_on(path):
        file = _File.model_validate(content, context={"folder": path.parent})
        datasets = [
            dataset.model_copy(update={"protocol": dataset.protocol or file.protocol})
            for dataset in chosen_datasets(file.datasets, data)
        ]
        detectors = {}
        for name, given in (read_yaml(DEMO)["detectors"] | file.detectors).items():
            with blamed_on(f"detector '{name}'"):
                detectors[name] = parse_detector(given, path.parent)
        configs: dict[str, Config] = {}
        for number, entry in enumerate(file.methods, 1):
            with blamed_on(f"methods, entry {number}"):
                for config in _expand(entry, path.parent, room=MAX_CONFIGS - len(configs)):
                    _check_detectors(config, detectors)
                    config.unbound  # noqa: B018 (building it checks how its settings go together)
                    if configs.setdefault(config.name, config) != config:
                        raise BadInput(f"another config is already named '{config.name}'")
    used = {name: detectors[name] for config in configs.values() for name in config.detectors.values()}
    return Experiment(path, datasets, used, list(configs.values()), file.threads, file.pictures)


def _expand(entry: dict[str, Any], folder: Path, room: int) -> Iterator[Config]:
    if "method" not in entry:
        raise BadInput("needs a 'method'")
    title = entry.get("name")
    if title is not None and not (isinstance(title, str) and title):
        raise BadInput("name: must be one piece of text")
    options = {key: as_list(value) for key, value in entry.items() if key != "name"}
    for key, values in options.items():
        if not values or any(isinstance(value, list | dict) for value in values):
            raise BadInput(f"{key}: expected one value or a list of values")
    methods = [str(name) for name in options.pop("method")]
    fields = {method: find_method(method).settings.model_fields for method in methods}
    known = {key: None for names in fields.values() for key in names}
    for key in options:
        if key not in known:
            raise BadInput(f"for {listed(methods)}: {unknown('setting', key, known)}")
    own = {method: {key: options[key] for key in fields[method] if key in options} for method in methods}
    if sum(prod(map(len, sweep.values())) for sweep in own.values()) > room:
        raise BadInput(f"the experiment has more than {MAX_CONFIGS:,} configs")

    for method, sweep in own.items():
        for values in product(*sweep.values()):
            written = dict(zip(sweep, values, strict=True))
            with blamed_on(method):
                checked = find_method(method).settings.model_validate(written, context={"folder": folder})
            if title is None:
                words, shown = [method], list(checked.model_dump(exclude_defaults=True))
            else:  # a given name is followed by what tells the entry's configs apart
                words = [title, method] if len(own) > 1 else [title]
                shown = [key for key in sweep if len(sweep[key]) > 1]
            # A path stands as it was written, so that the name is the same on any machine.
            texts = {key: written.get(key) if isinstance(value, Path) else value for key, value in checked}
            name = " ".join([*words, *(f"{key}={texts[key]}" for key in shown)])
            yield Config(name, method, checked.model_dump(mode="json"))


def _check_detectors(config: Config, detectors: dict[str, DetectorSettings]) -> None:
    for field, need in find_method(config.method).detector_needs.items():
        name = config.settings[field]
        if name not in detectors:
            raise BadInput(f"{field}: {unknown('detector', name, detectors)}")
        if need not in detectors[name].offers:
            raise BadInput(f"{field}: {config.method} needs {_NEEDS[need]}, which '{name}' is not")
