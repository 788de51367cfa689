"""The YAML files in conf/ and in the user's own folder, composed by Hydra.

`@hydra.main` is not used: it fails on Python 3.14, and owns the exit status and the messages.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import Any, cast

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from yaml import YAMLError

from pipeline.cli.usage import CONF
from pipeline.errors import InputError, require_one_of

Config = dict[str, Any]


class Catalog:
    def __init__(self, user_folder: Path | None) -> None:
        version.setbase("1.3")
        setup_globals()
        search_path = create_config_search_path(str(CONF))
        if user_folder is not None:
            if not user_folder.is_dir():
                raise InputError(f"--config-dir {user_folder} is not a folder.")
            if (user_folder / "config.yaml").exists():
                raise InputError(
                    f"{user_folder / 'config.yaml'} would hide orthofit's own. To repeat a run, "
                    "use --repeat. Presets belong in the folder's experiment/."
                )
            # First, or a user's file with a built-in name would be ignored without a word.
            search_path.prepend("user", f"file://{user_folder.absolute()}")
        self.loader = ConfigLoaderImpl(search_path)
        self._files = self.loader.repository
        self._merged: dict[tuple[str, ...], tuple[Config, dict[str, str | None]]] = {}
        self.parser = OverridesParser.create(self.loader)
        self.groups = sorted(folder.name for folder in CONF.iterdir() if folder.is_dir())

    def compose(self, choices: Mapping[str, str]) -> Config:
        """The defaults, with one option chosen from each of these groups."""
        for group, option in choices.items():
            self._require_option(group, option)
        config, _ = self._merge(choices)
        if "experiment" in choices and len(choices) > 1:
            # What a preset says about its own basis or solver does not apply to another.
            _, preset = self._merge({"experiment": choices["experiment"]})
            others = {group: option for group, option in choices.items() if group != "experiment"}
            unpreset, _ = self._merge(others)
            config |= {group: unpreset[group] for group in others if others[group] != preset[group]}
        return config

    def load(self, overrides: Sequence[str]) -> DictConfig:
        """The defaults together with Hydra's own settings, which a launcher needs."""
        with _as_refusals():
            return self.loader.load_configuration("config", list(overrides), RunMode.RUN)

    def owners(self, group: str) -> dict[str, list[str]]:
        """For each setting in a group's files, the options that have it."""
        owners: dict[str, list[str]] = {}
        for option in self._files.get_group_options(group):
            file = self._files.load_config(f"{group}/{option}")
            for setting in file.config if file else ():
                owners.setdefault(f"{group}.{setting!s}", []).append(f"{group}={option}")
        return owners

    def _merge(self, choices: Mapping[str, str]) -> tuple[Config, dict[str, str | None]]:
        """The config, and the option in force in each group."""
        words = tuple(f"{group}='{option}'" for group, option in choices.items())
        if words not in self._merged:
            self._merged[words] = self._merge_files(list(words))
        return deepcopy(self._merged[words])

    def _merge_files(self, words: list[str]) -> tuple[Config, dict[str, str | None]]:
        """Hydra's own settings are left out: they would take most of the time."""
        # A cache for this merge alone, which writes into the files that it has loaded.
        files = CachingConfigRepository(self._files)
        with _as_refusals():
            overrides = self.parser.parse_overrides(words)
            listed = create_defaults_list(
                files, "config", overrides, prepend_hydra=False, skip_missing=False
            )
            config = self.loader._compose_config_from_defaults_list(listed.defaults, files)
        return _plain(config), listed.overrides.known_choices

    def _require_option(self, group: str, option: str) -> None:
        options = self._files.get_group_options(group)
        if group == "dataset" and option not in options and Path(option).name != Path(option).stem:
            raise InputError(f"dataset= names a bundled dataset. For a file: dataset.path={option}")
        require_one_of(group, option, options)


def read_saved(run: Path) -> Config:
    """The settings that an earlier run saved, given its folder or the file itself."""
    file = run / "config.yaml" if run.is_dir() else run
    try:
        saved = OmegaConf.load(file)
    except (OSError, ValueError, YAMLError) as error:
        raise InputError(f"Cannot repeat {file}: {error}") from None
    if not isinstance(saved, DictConfig) or "dataset" not in saved:
        raise InputError(f"Cannot repeat {file}: it is not the config.yaml of a run.")
    return _plain(saved)


@contextmanager
def _as_refusals() -> Iterator[None]:
    try:
        yield
    except (HydraException, YAMLError) as error:
        cause = str(error) or str(error.__cause__)
        raise InputError(cause.partition("\n\n")[0].strip()) from None


def _plain(config: DictConfig) -> Config:
    return {
        str(key): cast(Any, OmegaConf.to_container(node)) if OmegaConf.is_config(node) else node
        for key, node in config.items_ex(resolve=False)
        if key != "hydra"
    }
