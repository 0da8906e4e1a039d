"""Rewrites Hydra's errors as a line that names the cause and the choices."""

import re

from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf.errors import OmegaConfBaseException

from srl.core.checks import offer
from srl.experiments.config import CONF_DIR, SWEEPS_DIR
from srl.experiments.rules import option_files

MOST_OWNERS = 4


def _owners(key: str) -> str:
    group, _, name = key.partition(".")
    owners = [f"{group}={option}" for option, keys in option_files((CONF_DIR,), group) if name in keys]
    if 0 < len(owners) <= MOST_OWNERS:
        return f"It goes with {' or '.join(owners)}."
    return f"Other {group}= options have other keys."


def explain(error: BaseException, job: str = "") -> str:
    """`job` holds the options that set one job of a sweep apart, if the error is that job's."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        if (group, option) == ("hydra/sweeper", "optuna"):
            return "Optuna's sweeper is not installed. In srl's clone, run: pip install -e '.[search]'"
        if error.options:
            own = "On the command line, one of your own needs --config-dir."
            return f"There is no {group}={option}. {offer(option, error.options)} {own}"
        sweeps = sorted(path.stem for path in SWEEPS_DIR.glob("*.yaml"))
        return f"There is no config {error.missing_cfg_file}. {offer(option, sweeps)}"
    if listed := re.match(r"Ambiguous value for argument '(.*)'", str(error)):
        return f"{listed[1]} gives several values. Add -m to run each, or put [] around a list."
    if isinstance(error, OverrideParseException):
        return (
            f"{error.override} is not KEY=VALUE. A value with spaces, brackets or commas needs two pairs of "
            "quotes, as in \"data.path='my takes (2)'\"."
        )
    cause = error.__cause__
    unknown = re.match(r"Could not override '([^']+)'\.\s+To append", str(error))
    if unknown and isinstance(cause, OmegaConfBaseException) and cause.parent_node is not None:
        keys = (str(key) for key in cause.parent_node if key not in ("hydra", "default_budget", "rules"))
        key, choices = unknown[1], offer(str(cause.key), keys)
        group = key.partition(".")[0]
        if group in ("encoder_env", "eval_env"):
            return f"A key of {group} needs a + before it, as in +{key}=."
        if group not in ("agent", "data", "encoder", "env"):
            return f"There is no key {key}. {choices}"
        if job:
            return (
                f"There is no key {key} with {job}. {choices} Every job must have the key: "
                "if only some do, sweep them apart, into the same hydra.sweep.dir."
            )
        return f"There is no key {key}. {choices} {_owners(key)}"
    lines = [line.strip() for line in str(error).splitlines() if line.strip() and "hydra.cc" not in line]
    return " ".join(lines[:2]) or explain(cause or ValueError(type(error).__name__))
