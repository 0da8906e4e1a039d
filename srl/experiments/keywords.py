"""From Python's keyword arguments to the config that the same choices give on a command line."""

import inspect
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from srl.core.checks import offer
from srl.core.errors import UserError
from srl.encoders.files import load_encoder
from srl.experiments import mistakes, parts
from srl.experiments.config import composing
from srl.experiments.definitions import definition_hash
from srl.experiments.jobs import job_config
from srl.runs.configs import Config, flatten, literal

GROUPS = ("env", "data", "encoder", "agent", "probe", "settings")
# Their constructors check their keys.
OPEN_SECTIONS = ("env", "data", "encoder", "agent", "encoder_env", "eval_env")
GYM_ID = re.compile(r".*(-v\d+|[:/].*)")


class Choices:
    """Each keyword is a group or a key. A group takes an option, or a dict of its `name` and its keys."""

    def __init__(self, keywords: Mapping[str, Any]) -> None:
        self.options: list[str] = []
        self.values: Config = {}
        self.definitions: dict[str, Callable[..., Any]] = {}  # the caller's own classes and functions
        for key, value in keywords.items():
            if key == "objective":
                self._add_objectives(value)
            elif key in GROUPS:
                self._add_option(key, *_name_and_keys(value))
            else:
                self.values |= flatten({key: value})
        if checkpoint := self.values.get("encoder.checkpoint"):
            self._target("encoder", type(load_encoder(Path(checkpoint).expanduser())))
        if self.definitions:
            self.values["code_hash"] = "+".join(map(definition_hash, self.definitions.values()))

    @property
    def words(self) -> list[str]:
        """As a run records its command line."""
        chosen = (word for word in self.options if not word.startswith("~"))
        return [*chosen, *(f"{key}={value}" for key, value in self.values.items())]

    @property
    def is_all_on_disk(self) -> bool:
        """If not, a part may change between two calls in a way that no cache key shows."""
        return not self.definitions and ":" in str(self.values.get("env.id", ":"))

    def config(self, name: str) -> Config:
        try:
            with composing(name, self.options) as composed:
                for key, value in self.values.items():
                    _set(composed, key, value)
                return job_config(composed, self.words)
        except (HydraException, OmegaConfBaseException) as error:
            raise UserError(mistakes.explain(error)) from error

    def _add_option(self, group: str, option: Any, keys: Config) -> None:
        if group == "env" and (callable(option) or GYM_ID.fullmatch(str(option))):
            option, keys = "gym", {"id": self._gym_id(option, keys.get("kwargs", {})), **keys}
        if group == "encoder" and isinstance(option, os.PathLike):
            option, keys = None, {"checkpoint": option, **keys}
        if inspect.isclass(option):
            self.options.append(f"~{group}")
            keys = {"name": option.__name__, "_target_": self._target(group, option), **keys}
        elif option is not None:
            self.options.append(f"{group}={_checked_name(group, option)}")
        self.values |= flatten(keys, f"{group}.")

    def _add_objectives(self, given: Any) -> None:
        if given is None:
            return
        names = []
        for option, keys in map(_name_and_keys, given if isinstance(given, list | tuple) else [given]):
            if inspect.isclass(option):
                name = option.__name__.lower()
                keys = {"_target_": self._target(f"objective.{name}", option), "weight": 1.0, **keys}
            else:
                names.append(name := _checked_name("objective", option))
            self.values |= flatten(keys, f"objective.{name}.")
        self.options.append(f"objective=[{','.join(names)}]")

    def _target(self, group: str, kind: type) -> str:
        target = f"{kind.__module__}.{kind.__name__}"
        if check_current(kind) is None:
            parts.GIVEN_CLASSES[target] = kind
        if not kind.__module__.startswith("srl."):
            self.definitions[group] = kind
        return target

    def _gym_id(self, env: Any, arguments: Config) -> str:
        if callable(env):
            self.definitions["env"] = env
            return _register(env, arguments)
        if (spec := gymnasium.registry.get(env)) and callable(spec.entry_point):
            self.definitions["env"] = spec.entry_point
        return env


def check_current(kind: type) -> type | None:
    """Classes are found again by name, so refuse one that has lost its own. None if no module holds it."""
    current = getattr(sys.modules.get(kind.__module__), kind.__name__, None)
    if current not in (None, kind):
        raise UserError(f"{kind.__name__} has been defined again since. Start from the class as it is now.")
    return current


def _name_and_keys(value: Any) -> tuple[Any, Config]:
    keys = dict(value) if isinstance(value, Mapping) else {"name": value}
    return keys.pop("name", None), keys


def _checked_name(group: str, option: Any) -> str:
    if not (isinstance(option, str) and re.fullmatch(r"[\w-]+", option)):
        other = {"env": "a Gymnasium id, or a function that makes the env", "encoder": "a class, or a Path"}
        raise UserError(f"{group} must be an option's name or {other.get(group, 'a class')}, not {option!r}.")
    return option


def _register(make_env: Callable[..., Any], arguments: Config) -> str:
    """Under an id that tells its versions apart, as a report goes by ids."""
    if not isinstance(sample := make_env(**arguments), gymnasium.Env):
        raise UserError(f"The env's function must return a gymnasium.Env, not {sample!r}.")
    sample.close()
    takes_mode = "render_mode" in inspect.signature(make_env).parameters

    def entry_point(**options: Any) -> gymnasium.Env:
        mode = None if takes_mode else options.pop("render_mode", None)
        env = make_env(**options)
        env.unwrapped.render_mode = env.unwrapped.render_mode or mode
        return env

    name = f"{type(sample.unwrapped).__name__}-{definition_hash(make_env)}"
    gymnasium.registry.pop(name, None)
    gymnasium.register(name, entry_point, max_episode_steps=getattr(sample.spec, "max_episode_steps", None))
    return name


def _set(composed: DictConfig, key: str, value: Any) -> None:
    known = flatten(cast(Config, OmegaConf.to_container(composed)))
    is_open = key.split(".")[0] in (*OPEN_SECTIONS, "code_hash") or key.startswith("objective.")
    if any(other.startswith(f"{key}.") for other in known):
        raise UserError(f"{key} is a section. Give a dict of its keys, not {value!r}.")
    if not (is_open or key in known):
        section = key.rpartition(".")[0]
        siblings = [other for other in known if other.rpartition(".")[0] == section]
        tops = dict.fromkeys(other.split(".")[0] for other in known if not other.startswith("default_"))
        raise UserError(f"There is no key {key}. {offer(key, siblings if section and siblings else tops)}")
    OmegaConf.update(composed, key, _plain(key, value), merge=False, force_add=True)


def _plain(key: str, value: Any) -> Any:
    """As YAML holds it. Text stays text, and is never an interpolation."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | os.PathLike):
        return literal(os.fspath(value))
    if isinstance(value, Mapping):
        return {name: _plain(key, item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(key, item) for item in value]
    if not isinstance(value, int | float | None):
        raise UserError(f"{key} must be a number, a text, or a list or dict of those, not {value!r}.")
    return value
