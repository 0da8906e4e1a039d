"""From Hydra's composed config to a plain dict. Nothing here loads torch."""

import itertools
import math
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, Node, OmegaConf
from omegaconf.errors import InterpolationResolutionError

from srl.core import checks
from srl.core.errors import UserError
from srl.runs.configs import Config

_PACKAGE = Path(__file__).resolve().parents[1]
_TOP = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent  # a wheel, or a checkout
CONF_DIR, SWEEPS_DIR = _TOP / "conf", _TOP / "sweeps"


class SweepsFolder(SearchPathPlugin):
    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("srl", f"file://{SWEEPS_DIR}")


@cache
def _rules_in(file: str) -> list[Any]:
    content: Any = OmegaConf.to_container(OmegaConf.load(CONF_DIR / "settings" / "rules" / f"{file}.yaml"))
    return content[file]


def _setting(default: Any, *, _node_: Node, _root_: DictConfig) -> Any:
    """`${setting:DEFAULT}`: the value that the last matching rule of `settings` gives this key."""
    key, value = _node_._get_full_key(None), default
    settings = _root_.settings
    for rule in itertools.chain(*map(_rules_in, settings.rule_files), *settings.rules.values()):
        if key in rule["set"] and all(
            OmegaConf.select(_root_, f"{group}.name") in ([names] if isinstance(names, str) else names)
            for group, names in rule["when"].items()
        ):
            value = rule["set"][key]
    return value


def _steps_after_frames(total: int, *, _root_: DictConfig) -> int:
    """`${steps_after_frames:TOTAL}`: TOTAL less the random play of the encoder and its probes."""
    data = _root_.data
    if data.name != "random_play" or _root_.encoder.checkpoint:
        raise UserError("This budget counts the frames of data=random_play. Set budget.steps yourself.")
    frames, every = (checks.count(f"data.{key}", data[key]) for key in ("frames", "every"))
    kept = 1 - checks.fraction("data.test_fraction", data.test_fraction)
    if frames * every >= total * kept:
        raise UserError(
            f"Random play would take all {total:,} steps. Lower data.frames or data.test_fraction."
        )
    return total - math.ceil(frames / kept) * every


OmegaConf.register_new_resolver("setting", _setting, replace=True)
OmegaConf.register_new_resolver("steps_after_frames", _steps_after_frames, replace=True)
Plugins.instance().register(SweepsFolder)


def resolve(composed: DictConfig) -> Config:
    try:
        config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    except InterpolationResolutionError as error:
        cause = str(error).splitlines()[0].removeprefix("UserError raised while resolving interpolation: ")
        raise UserError(f"{error.full_key}: {cause}") from error
    config["settings"] = config["settings"]["name"]
    default_budget = config.pop("default_budget", None)
    if default_budget and all(limit is None for limit in config["budget"].values()):
        config["budget"] = default_budget
    return config


def compose_config(name: str = "train_agent", overrides: Sequence[str] = ()) -> Config:
    """The config that a command line with these overrides gives."""
    with initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        composed = compose(name, list(overrides), return_hydra_config=True)
    HydraConfig.instance().set_config(composed)
    return resolve(OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"]))


def allow_imports_from(folders: Sequence[str]) -> None:
    """Let `_target_` and `env.id` name modules in the user's own folders."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)
