"""Builds the object that one section of a config describes."""

import inspect
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

from hydra.utils import get_class

import srl
from srl.core import checks
from srl.core.errors import UserError
from srl.envs.base import FrameEnv
from srl.envs.distractors import Distracted, Distractors
from srl.envs.flicker import Flickering
from srl.envs.games import EnvFactory
from srl.experiments.loads import watch_opens
from srl.runs.cache import digest, file_digest
from srl.runs.configs import NOT_ARGUMENTS, Config, foreign_modules
from srl.runs.folder import package_versions

SUPPLIED = ("spec", "task", "seed", "statistics", "code_unit", "axes", "encoder")  # by us, not the config
GIVEN_CLASSES: dict[str, type] = {}  # by `_target_`: those handed over in Python that no import would find


def _accepted_keys(kind: type) -> list[str]:
    """The constructor's arguments, and its parents' for as long as each passes the rest on.

    A class that gathers its arguments in a dataclass names it as `options_type`.
    """
    keys = []
    for parent in getattr(kind, "options_type", kind).__mro__:
        if "__init__" in vars(parent):
            parameters = list(inspect.signature(vars(parent)["__init__"]).parameters.values())[1:]
            keys += [p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
            if not any(p.kind is p.VAR_KEYWORD for p in parameters):
                break
    return keys


def factory[T](group: str, section: Config, base: type[T]) -> Callable[..., T]:
    """The section's class with its arguments bound. Only a subclass of `base` is ever called."""
    target = section.get("_target_")
    if foreign_modules({group: section}):
        watch_opens()
    try:
        kind = GIVEN_CLASSES.get(str(target)) or get_class(str(target))
    except (ImportError, ValueError) as error:
        raise UserError(
            f"{group}._target_={target} cannot be imported: {error.__cause__ or error}"
        ) from error
    if not issubclass(kind, base):
        raise UserError(f"{group}._target_={target} must be a subclass of {base.__module__}.{base.__name__}.")
    arguments = {key: value for key, value in section.items() if key not in NOT_ARGUMENTS}
    check_keys(group, arguments, kind)
    return partial(kind, **arguments)


def section_class(group: str, section: Config, base: type) -> type:
    """The section's class, whatever its other keys."""
    return cast(Any, factory(group, {"_target_": section.get("_target_")}, base)).func


def env_factory(section: Config) -> EnvFactory:
    """With the keys that any env takes."""
    own = dict(section)
    chance = checks.fraction("env.flicker", own.pop("flicker", 0))
    distractors = Distractors(own.pop("distractors", None), own.pop("distractor_strength", 1))
    make_bare = factory("env", own, FrameEnv)

    def make() -> FrameEnv:
        env = Distracted(make_bare(), distractors) if distractors else make_bare()
        return Flickering(env, chance) if chance else env

    return make


def check_keys(group: str, arguments: Config, kind: type) -> None:
    accepted = _accepted_keys(kind)
    for key in arguments.keys() - set(accepted):
        choices = [name for name in dict.fromkeys(accepted) if name not in SUPPLIED]
        raise UserError(f"There is no key {group}.{key}. Choices: {', '.join(choices)}.")


def fingerprint(section: Config, kind: type) -> Config:
    """A section and a hash of the code behind it, so that editing a class never serves its old results."""
    return {**section, "code": _code_digest(kind)}


@cache  # a file that is edited during a sweep is not the code that is running
def _package_digest(package: Path) -> str:
    """All of srl counts, because frames can come from an agent, and an entry holds probes and figures."""
    sources = (path for path in package.rglob("*.py") if path.is_file())  # an editor's lock is a dead link
    return digest({path.relative_to(package).as_posix(): file_digest(path) for path in sources})


@cache
def _code_digest(kind: type) -> str:
    modules = (sys.modules.get(parent.__module__) for parent in kind.__mro__)
    files = {Path(file) for module in modules if (file := getattr(module, "__file__", None))}
    package = Path(srl.__file__).parent
    others = [file for file in files if file.is_file() and not file.is_relative_to(package)]
    return digest([package_versions(), _package_digest(package), *sorted(map(file_digest, others))])
