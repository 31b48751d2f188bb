"""The experiment file: data sets, detectors, and sweeps of methods that expand into configs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import prod
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from vodbench.datasets.reading import DatasetList, DatasetSettings, chosen_datasets
from vodbench.detectors.base import ImageDetector, SplitDetector
from vodbench.detectors.kinds import DetectorSettings, parse_detectors
from vodbench.errors import BadInput, listed, unknown
from vodbench.files import SHIPPED
from vodbench.footage import Protocol
from vodbench.methods.base import Method, ReadsPixels
from vodbench.methods.catalogue import MethodType, find_method
from vodbench.methods.rescoring import Rescoring
from vodbench.paths import AnyPath
from vodbench.plugins import Plugin, names_a_plugin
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
    plugin: Plugin | None = None

    @property
    def type(self) -> MethodType:
        return find_method(self.plugin or self.method)

    @cached_property
    def detectors(self) -> dict[str, str]:
        """The name of the detector in each field that holds one."""
        return {field: self.settings[field] for field in self.type.detector_needs}

    def unbound(self) -> Method:
        """The method without its detectors, to ask what it needs."""
        return self.type.instance(self.settings, dict.fromkeys(self.detectors))

    @cached_property
    def rescoring(self) -> Rescoring:
        return Rescoring(**{key: self.settings[key] for key in self.settings.keys() & Rescoring.model_fields})

    @cached_property
    def reads_pixels(self) -> bool:
        return issubclass(self.type.build, ReadsPixels) or self.rescoring.weights_file is not None

    @cached_property
    def weights_files(self) -> dict[str, AnyPath]:
        """Those of its own networks by setting, and any other file that a user's method is given."""
        values, method = vars(self.type.settings.model_validate(self.settings)), self.unbound()
        own = method.weights_file() if isinstance(method, ReadsPixels) else None
        used = {own, self.rescoring.weights_file}
        paths = {key: value for key, value in values.items() if isinstance(value, AnyPath)}
        return {k: p for k, p in paths.items() if p in used or (self.plugin and k != "classifier" and not p.is_dir())}


@dataclass(frozen=True)
class Experiment:
    path: AnyPath
    datasets: Sequence[DatasetSettings]
    detectors: dict[str, DetectorSettings]  # those that a config uses
    configs: Sequence[Config]
    threads: int
    pictures: Pictures
    stall_seconds: float

    def describe(self) -> dict[str, Any]:
        """In the form of an experiment file, with every sweep and default written out."""
        return {
            "datasets": [dataset.model_dump(mode="json", exclude_none=True) for dataset in self.datasets],
            "detectors": {name: detector.describe() for name, detector in self.detectors.items()},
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
    stall_seconds: float = Field(default=900.0, gt=0)


def read_experiment(path: AnyPath, data: Sequence[AnyPath] = (), data_optional: bool = False) -> Experiment:
    """`data` replaces the file's data sets."""
    return parse_experiment(read_yaml(path), path, data, data_optional)


def parse_experiment(
    content: Mapping[str, Any], path: AnyPath, data: Sequence[AnyPath] = (), data_optional: bool = False
) -> Experiment:
    with blamed_on(path):
        file = _File.model_validate(content, context={"folder": path.parent})
        datasets = [
            dataset.model_copy(update={"protocol": dataset.protocol or file.protocol})
            for dataset in (file.datasets if data_optional else chosen_datasets(file.datasets, data))
        ]
        variants = {}
        for name, given in (read_yaml(DEMO)["detectors"] | file.detectors).items():
            with blamed_on(f"detector '{name}'"):
                variants[name] = parse_detectors(name, given, path.parent)
        detectors = {name: settings for found in variants.values() for name, settings in found.items()}
        configs: dict[str, Config] = {}
        for number, entry in enumerate(file.methods, 1):
            with blamed_on(f"methods, entry {number}"):
                for config in _expand(entry, path.parent, variants, room=MAX_CONFIGS - len(configs)):
                    _check_detectors(config, detectors)
                    config.unbound()  # building it checks how its settings go together
                    if configs.setdefault(config.name, config) != config:
                        raise BadInput(f"another config is already named '{config.name}'")
    used = {name: detectors[name] for config in configs.values() for name in config.detectors.values()}
    return Experiment(path, datasets, used, list(configs.values()), file.threads, file.pictures, file.stall_seconds)


def _expand(
    entry: dict[str, Any], folder: AnyPath, variants: Mapping[str, Mapping[str, object]], room: int
) -> Iterator[Config]:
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
    plugins = {method: Plugin.find(method, folder) for method in methods if names_a_plugin(method)}
    types = {method: find_method(plugins.get(method, method)) for method in methods}
    known = {key: None for found in types.values() for key in found.settings.model_fields}
    for key in options:
        if key not in known:
            raise BadInput(f"for {listed(methods)}: {unknown('setting', key, known)}")
        if any(key in found.detector_needs for found in types.values()):
            options[key] = [variant for name in options[key] for variant in variants.get(name, [name])]
    own = {m: {key: options[key] for key in types[m].settings.model_fields if key in options} for m in methods}
    if sum(prod(map(len, sweep.values())) for sweep in own.values()) > room:
        raise BadInput(f"the experiment has more than {MAX_CONFIGS:,} configs")

    for method, sweep in own.items():
        for values in product(*sweep.values()):
            written = dict(zip(sweep, values, strict=True))
            with blamed_on(method):
                checked = types[method].settings.model_validate(written, context={"folder": folder})
            unused = {"none": {"rescore", "classifier"}, "tubes": set()}.get(vars(checked)["rescore"], {"classifier"})
            if title is None:
                words, shown = [method], list(checked.model_dump(exclude_defaults=True, exclude=unused))
            else:  # a given name is followed by what tells the entry's configs apart
                words = [title, method] if len(own) > 1 else [title]
                shown = [key for key in sweep if len(sweep[key]) > 1 and key not in unused]
            # A path stands as it was written, so that the name is the same on any machine.
            texts = {key: written.get(key) if isinstance(value, AnyPath) else value for key, value in checked}
            name = " ".join([*words, *(f"{key}={texts[key]}" for key in shown)])
            yield Config(name, method, checked.model_dump(mode="json", exclude=unused), plugins.get(method))


def _check_detectors(config: Config, detectors: dict[str, DetectorSettings]) -> None:
    for field, need in config.type.detector_needs.items():
        name = config.settings[field]
        if name not in detectors:
            raise BadInput(f"{field}: {unknown('detector', name, detectors)}")
        if need not in detectors[name].offers:
            raise BadInput(f"{field}: {config.method} needs {_NEEDS[need]}, which '{name}' is not")
