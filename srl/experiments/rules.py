"""Settings: rules that give a key its value by the traits of the chosen options. docs/configuration.md."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from srl.core.checks import offer
from srl.core.errors import UserError
from srl.runs.configs import Config, flatten

GROUPS = ("env", "encoder", "agent", "data", "settings")
CODES = ("dense", "pixels", "positions", "factors", "basis", "one_hot", "set")


@dataclass(frozen=True)
class Rule:
    when: dict[str, list[str]]  # for a group, or for `code`, the names of which it must have one
    values: Config

    def applies(self, traits: Mapping[str, Collection[str]]) -> bool:
        return all(any(name in traits[subject] for name in names) for subject, names in self.when.items())


def option_files(folders: Sequence[Path], group: str) -> Iterator[tuple[str, Config]]:
    """Each option's name and its own keys. With no `group`, the folders' top-level configs."""
    for path in (path for folder in folders for path in sorted((folder / group).glob("*.yaml"))):
        with suppress(yaml.YAMLError, OSError):  # Hydra tells of a broken file if it is chosen
            if isinstance(content := yaml.load(path.read_bytes(), yaml.CSafeLoader), dict):
                yield path.stem, content


@cache
def _vocabulary(folders: tuple[Path, ...]) -> dict[str, set[str]]:
    """What a rule may name: under each of its subjects, and under `set`."""
    words: dict[str, set[str]] = defaultdict(set, code=set(CODES))
    for group in ("", *GROUPS):
        for name, content in option_files(folders, group):
            keys = flatten(content, f"{group}." if group else "")
            words["set"] |= {key for key, value in keys.items() if "${setting:" in str(value)}
            words[group] |= {name, *(str(value) for key, value in keys.items() if ".traits." in key)}
    return words


def read_rules(entries: Any, label: str, folders: tuple[Path, ...]) -> list[Rule]:
    """A rule that could never apply is a typo, and is refused."""
    if not isinstance(entries, list):
        raise UserError(f"{label} must be a list of rules.")
    words, rules = _vocabulary(folders), []
    for number, entry in enumerate(entries, 1):
        place = f"Rule {number} of {label}"
        parts = entry if isinstance(entry, dict) else {}
        if set(parts) != {"when", "set"} or not all(isinstance(part, dict) for part in parts.values()):
            raise UserError(f"{place} must have the form {{when: {{env: pong}}, set: {{agent.lr: 0.1}}}}.")
        when = {key: names if isinstance(names, list) else [names] for key, names in parts["when"].items()}
        _check_words(f"{place} asks about", when, [*GROUPS, "code"])
        for subject, names in when.items():
            _check_words(f"{place} asks for the {subject}", names, words[subject])
        values = flatten(parts["set"])
        _check_words(f"{place} sets", values, words["set"])
        rules.append(Rule(when, values))
    return rules


def _check_words(claim: str, given: Collection[Any], known: Collection[str]) -> None:
    for word in (str(word) for word in given if str(word) not in known):
        raise UserError(f"{claim} {word}, which is unknown. {offer(word, sorted(known))}")
