"""A resolved config, as run folders store it."""

from collections.abc import Mapping
from typing import Any

Config = dict[str, Any]

# These change where and how a run is recorded, never what it learns.
INCIDENTAL_KEYS = ("cache_dir", "wandb", "resume", "accelerator", "checkpoint_seconds", "figures")


def decisive(config: Config) -> Config:
    return {key: value for key, value in config.items() if key not in INCIDENTAL_KEYS}


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    flat: Config = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat
