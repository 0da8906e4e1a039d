"""A resolved config, as run folders store it."""

import re
import shlex
from collections.abc import Collection, Mapping
from typing import Any

from srl.core.migrations import oldest_form
from srl.runs.cache import digest

Config = dict[str, Any]

# These change where and how a run is recorded, never what it learns.
INCIDENTAL_KEYS = (
    "cache_dir",
    "wandb",
    "resume",
    "allow_edits",
    "accelerator",
    "checkpoint_seconds",
    "figures",
)
NOT_ARGUMENTS = ("_target_", "name", "checkpoint", "seed", "update")  # in a section that describes an object
CURVE_KEYS = ("eval.every", "eval.quick_episodes")  # these change a curve's points, and no result


def _idle_keys(flat: Config) -> set[str]:
    """Each way of updating the encoder has a section, which matters only if it is the chosen way."""
    return {*INCIDENTAL_KEYS, "refit", "joint"} - {str(flat.get("encoder.update"))}


def decisive(config: Config) -> Config:
    """The keys that determine a result."""
    idle = _idle_keys(flatten(config))
    kept = {key: value for key, value in config.items() if key not in idle}
    if isinstance(section := kept.get("eval"), dict):
        kept["eval"] = {key: value for key, value in section.items() if f"eval.{key}" not in CURVE_KEYS}
    return kept


def flatten(config: Mapping[str, Any], prefix: str = "") -> Config:
    flat: Config = {}
    for key, value in config.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {f"{prefix}{key}": value}
    return flat


def foreign_modules(config: Config) -> set[str]:
    """The modules outside srl that building this config would import."""
    values = flatten(config)
    modules = {str(target).rpartition(".")[0] for key, target in values.items() if key.endswith("_target_")}
    ids = (values.get(f"{section}.id", "") for section in ("env", "encoder_env", "eval_env"))
    modules |= {str(name).rpartition(":")[0] for name in ids}
    return {module for module in modules if module and module.split(".")[0] != "srl"}


def identity(config: Config, inputs: Any) -> str:
    """A hash of all that determines a result. `inputs` are hashes of the files that the config names."""
    return digest([decisive(oldest_form(config)), inputs])


def split_inputs(inputs: list[Any]) -> tuple[list[Any], list[dict[str, str]]]:
    """The hashes of the recording and the checkpoint, and each version of the user's code, by group."""
    return inputs[:2], inputs[2:]


def seedless(flat: Config) -> Config:
    """What the seeds of one condition share, but for a pinned encoder.seed."""
    idle = _idle_keys(flat)
    shared = {
        key: value
        for key, value in flat.items()
        if key not in ("seed", "encoder.seed", *CURVE_KEYS) and key.split(".")[0] not in idle
    }
    if flat.get("data.name") in ("recording", "minari", "lerobot") and "agent.name" not in flat:
        shared["env.name"] = flat["data.name"]  # no env takes part
    return shared


def pins_encoder_seed(flat: Config, overridden: Collection[str]) -> bool:
    """Whether the run clearly does. A YAML file that pins it to the value of `seed` leaves no trace."""
    return flat.get("encoder.seed", flat["seed"]) != flat["seed"] or "encoder.seed" in overridden


def literal(text: str) -> str:
    """Escaped so that OmegaConf finds no interpolation in it."""
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", text)


def as_override(key: str, path: object) -> str:
    """A word to paste into a command line, quoted for Hydra and for the shell if it must be."""
    if re.fullmatch(r"[\w/.-]+", str(path), re.ASCII):
        return f"{key}={path}"
    escaped = str(path).replace("${", "\\${").replace('"', '\\"')
    return shlex.quote(f'{key}="{escaped}"')


def split_override(override: str) -> tuple[str, str]:
    """The key and the value of one word of a command line."""
    key, _, value = override.lstrip("+~").partition("=")
    return key, value
