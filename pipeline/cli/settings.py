"""The typed form of conf/config.yaml.

A section with a `_target_` stays a plain mapping here: the class it names is its schema.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self, cast

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from pipeline.errors import InputError, did_you_mean, require_one_of
from pipeline.tracking.location import HIDDEN, redact

TARGET = "_target_"
TASKS = ("fit", "predict", "compare", "ui", "serve", "log", "register")

_PUBLIC_STORAGE_OPTION = re.compile(r"endpoint|region|allow_http", re.IGNORECASE)


@dataclass
class Inference:
    errors: str
    cluster: str | None
    level: float


@dataclass
class Tracking:
    enabled: bool
    uri: str | None
    experiment: str | None


@dataclass
class Report:
    enabled: bool
    rows: bool


@dataclass
class Compare:
    sweep: str | None


@dataclass
class Server:
    host: str
    port: int | None


@dataclass
class Settings:
    task: str
    dataset: dict[str, Any]
    basis: dict[str, Any]
    intercept: bool
    solver: dict[str, Any]
    split: dict[str, Any]
    select: dict[str, Any]
    inference: Inference
    engine: dict[str, Any]
    seed: int
    tracking: Tracking
    report: Report
    compare: Compare
    server: Server
    model: str
    name: str | None
    output: str | None
    data_digest: str | None

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """Resolve interpolations and check types."""
        try:
            merged = OmegaConf.merge(OmegaConf.structured(cls), config)
            settings = cast(Self, OmegaConf.to_object(merged))
        except OmegaConfBaseException as error:
            raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
        require_one_of("task", settings.task, TASKS)
        for key, value in flatten(asdict(settings)):
            if isinstance(value, str) and re.search(rf"(^|[:=/]){re.escape(HIDDEN)}(@|&|$)", value):
                raise InputError(f"{key} held a secret, which was not saved. Give it again.")
        return settings

    def shareable(self) -> dict[str, Any]:
        """The settings with every secret hidden."""
        options = self.dataset.get("storage_options")
        if options:
            public = _PUBLIC_STORAGE_OPTION.search
            options = {key: value if public(key) else HIDDEN for key, value in options.items()}
            self = replace(self, dataset=self.dataset | {"storage_options": options})
        return _map_text(asdict(self), redact)

    def to_yaml(self) -> str:
        return OmegaConf.to_yaml(literal(self.shareable()))

    def for_repeating(self, data_digest: str) -> Self:
        """Settings that give the same fit from any working folder, in a new run."""
        dataset, path = self.dataset, self.dataset.get("path")
        if isinstance(path, str) and "://" not in path:
            dataset = dataset | {"path": str(Path(path).expanduser().absolute())}
        return replace(self, dataset=dataset, name=None, output=None, data_digest=data_digest)

    def build(self, section: str) -> Any:
        """The object that a section with a `_target_` describes."""
        return _build(section, getattr(self, section))


def flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def literal(value: Any) -> Any:
    """Escape text that OmegaConf would take for an interpolation."""
    return _map_text(value, lambda text: re.sub(r"(\\*)\$\{", r"\1\1\\${", text))


def _map_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _map_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _build(key: str, node: Any) -> Any:
    """As Hydra's `instantiate`, which would wrap refusals and interpolate users' text again."""
    if isinstance(node, list):
        return [_build(key, item) for item in node]
    if not isinstance(node, Mapping):
        return node
    fields = {name: _build(f"{key}.{name}", item) for name, item in node.items() if name != TARGET}
    if TARGET not in node:
        return fields
    try:
        kind = resolve_name(node[TARGET])
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import {key}.{TARGET}={node[TARGET]}: {error}") from None
    signature = inspect.signature(kind)
    try:
        signature.bind(**fields)
    except TypeError as error:
        unknown = [name for name in fields if name not in signature.parameters]
        hint = did_you_mean(unknown[0], signature.parameters) if unknown else ""
        raise InputError(f"{key}: {kind.__name__} {error}.{hint}") from None
    return kind(**fields)
