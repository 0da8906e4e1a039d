"""A design's settings as Hydra overrides, a shell command and a YAML file. Text stays text in each."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

import yaml

from srl.runs.configs import literal

Settings = Mapping[str, Any]  # a key with no dot chooses a group's option

NEEDS_NO_QUOTES = re.compile(r"(?!(true|false|null|inf|nan)$)[a-z/][\w/.-]*", re.ASCII | re.IGNORECASE)


def overrides(settings: Settings) -> list[str]:
    return [f"{key}={_spell(value) if '.' in key else value}" for key, value in settings.items()]


def command(program: str, settings: Settings) -> str:
    return shlex.join([program, *overrides(settings)])


def config_file(settings: Settings) -> str:
    """A config for `srl-train-encoder -cd FOLDER -cn NAME`."""
    groups = [{f"override {key}": value} for key, value in settings.items() if "." not in key]
    config: dict[str, Any] = {"defaults": ["train_encoder", *groups, "_self_"]}
    for key, value in settings.items():
        if "." in key:
            section, name = key.split(".")
            config.setdefault(section, {})[name] = literal(value) if isinstance(value, str) else value
    return yaml.safe_dump(config, sort_keys=False, allow_unicode=True)


def _spell(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spell(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_spell, value)) + "]"
    if isinstance(value, str):
        if NEEDS_NO_QUOTES.fullmatch(value):
            return value
        inside = re.sub(r'(\\*)"', r'\1\1\\"', literal(value))  # backslashes double before a quote
        return '"' + inside + "\\" * (len(inside) - len(inside.rstrip("\\"))) + '"'
    return "null" if value is None else repr(value).lower()
