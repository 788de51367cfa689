"""From the words on the command line to the settings of each job."""

import json
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any

from pipeline.cli.catalog import Catalog, Config, read_saved
from pipeline.cli.overrides import MOST_JOBS, Override, parse
from pipeline.cli.settings import TARGET, Settings, literal
from pipeline.errors import InputError, did_you_mean
from pipeline.tracking.location import redact

_LAUNCHER = ("hydra/launcher=", "hydra.launcher.")
_FREE_FORM = ("dataset.checks.", "dataset.storage_options.")


@dataclass(frozen=True)
class Job:
    settings: Settings
    typed: dict[str, Any]
    """The overrides that apply to this job."""

    def spell(self, keys: Sequence[str]) -> str:
        """Those of the keys that were typed for this job, as key=value words."""
        words = (f"{key}={_spelt(self.typed[key])}" for key in keys if key in self.typed)
        return redact(" ".join(words))


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    swept: list[str]
    """The keys that take several values."""
    launcher: list[str]
    """Overrides for Hydra's launcher; without any, jobs run in turn in this process."""
    catalog: Catalog


def make_plan(
    words: Sequence[str], sweeping: bool, user_folder: Path | None, repeated: Path | None
) -> Plan:
    catalog = Catalog(user_folder)
    launcher = [word for word in words if word.lstrip("+").startswith(_LAUNCHER)]
    if launcher and not sweeping:
        raise InputError(f"{launcher[0]} is a setting of sweeps. Add -m.")
    parsed = (parse(word, catalog.parser, sweeping) for word in words if word not in launcher)
    overrides = {override.key: override for override in parsed}
    size = prod(len(override.values) for override in overrides.values())
    if not 1 <= size <= MOST_JOBS:
        raise InputError(f"This sweep has {size:,} jobs. It must have from 1 to {MOST_JOBS:,}.")

    saved = read_saved(repeated) if repeated else {}
    drafts = [
        _draft(catalog, saved, overrides, dict(zip(overrides, values, strict=True)))
        for values in product(*(override.values for override in overrides.values()))
    ]
    # A setting of one solver or basis is passed over for the others, if some job has it.
    for key in overrides:
        if not any(key in applied for _, applied in drafts):
            raise _unknown_key(key, drafts[0][0], catalog)
    distinct = {repr(applied): (config, applied) for config, applied in drafts}
    jobs = [Job(Settings.of(config), applied) for config, applied in distinct.values()]
    swept = [key for key, override in overrides.items() if len(override.values) > 1]
    return Plan(jobs, swept, launcher, catalog)


def _draft(
    catalog: Catalog, saved: Config, overrides: Mapping[str, Override], typed: dict[str, Any]
) -> tuple[Config, dict[str, Any]]:
    """One job's unresolved config, and the overrides that found a place in it."""
    choices = {key: str(value) for key, value in typed.items() if key in catalog.groups}
    if saved and "experiment" in choices:
        raise InputError("A repeated run has its own settings. Leave out experiment= or --repeat.")
    config = catalog.compose(choices)
    config |= {key: deepcopy(value) for key, value in saved.items() if key not in choices}
    if "dataset.path" in typed and "dataset" not in typed and config["dataset"].get("builtin"):
        config["dataset"] = catalog.compose({"dataset": "file"})["dataset"]

    # Another class has other settings, which only importing it can tell.
    retargeted = [key.removesuffix(f".{TARGET}") for key in typed if key.endswith(f".{TARGET}")]
    config |= {section: {} for section in retargeted if section in config}
    applied = {}
    for key, value in typed.items():
        section = key.partition(".")[0]
        is_class = section in retargeted or _has_target(config.get(section))
        may_add = key.startswith(_FREE_FORM) or section in retargeted
        may_add |= overrides[key].adds and is_class
        if key in choices or _assign(config, key, literal(value), may_add):
            applied[key] = value
    return config, applied


def _has_target(section: Any) -> bool:
    return isinstance(section, dict) and TARGET in section


def _assign(config: Config, key: str, value: Any, may_add: bool) -> bool:
    """Set a dotted key. Returns whether the config has a place for it."""
    *parents, last = key.split(".")
    node: Any = config
    for depth, part in enumerate(parents):
        if may_add and depth and node.get(part) is None:
            node[part] = {}
        node = node.get(part)
        if not isinstance(node, dict):
            return False
    if last not in node and not may_add:
        return False
    if not parents and isinstance(node[last], dict):
        settings = ", ".join(f"{key}.{name}" for name in node[last] if name != TARGET)
        raise InputError(f"{key} is a section. Its settings are {settings}.")
    node[last] = value
    return True


def _unknown_key(key: str, config: Config, catalog: Catalog) -> InputError:
    group = key.partition(".")[0]
    owners = catalog.owners(group) if group in catalog.groups else {}
    if key in owners:
        return InputError(f"{key} needs {' or '.join(owners[key])}.")
    known = [*_keys(config), *owners, *catalog.groups]
    unprefixed = [other for other in known if other.endswith(f".{key}")]
    hint = f" Did you mean {unprefixed[0]!r}?" if unprefixed else did_you_mean(key, known)
    return InputError(f"There is no setting {key}.{hint or ' --cfg job lists them all.'}")


def _keys(config: Config) -> Iterator[str]:
    for section, node in config.items():
        if isinstance(node, dict):
            yield from (f"{section}.{name}" for name in node if name != TARGET)
        else:
            yield section


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace('"', "")
