"""Reads a stored run's config back, for `resume=` and `srl-play`."""

import sys
from collections.abc import Sequence

from srl.core.errors import UserError
from srl.runs.configs import INCIDENTAL_KEYS, Config, as_override, flatten, split_override
from srl.runs.folder import RunFolder

MAY_CHANGE = (*INCIDENTAL_KEYS, "budget", "eval", "hydra")


def foreign_modules(config: Config) -> set[str]:
    """The modules outside srl that building this config would import."""
    values = flatten(config)
    modules = {str(target).rpartition(".")[0] for key, target in values.items() if key.endswith("_target_")}
    modules |= {str(values.get(key, "")).rpartition(":")[0] for key in ("env.id", "encoder_env.id")}
    return {module for module in modules if module and module.split(".")[0] != "srl"}


def stored_config(run: RunFolder, trusted: set[str], mend: str) -> Config:
    """A run folder may come from anyone, so it alone never decides what is imported."""
    config = run.config()
    if "agent" not in config:
        use = as_override("encoder.checkpoint", run.encoder_file)
        raise UserError(f"{run.path} holds only an encoder. Use {use}.")
    for module in sorted(foreign_modules(config) - trusted - set(sys.modules)):
        raise UserError(
            f"{run.path} uses code from the module {module}. If you trust it, {mend.format(module)}."
        )
    return config


def resumed_config(run: RunFolder, given: Config, overrides: Sequence[str]) -> Config:
    """The stored config with this command's budget and recording options. Other overrides must agree."""
    config = stored_config(
        run,
        foreign_modules(given),
        "name it beside resume=, with the run's env= and env.id=, or its --config-dir and options",
    )
    run.check_config()
    typed = dict(map(split_override, overrides))
    before, now = flatten(config), flatten(given)
    for key in typed:
        section, _, name = key.partition(".")
        if section == "budget":
            config["budget"] = given["budget"]
        elif section in MAY_CHANGE and section in given:
            config[section] = config[section] | {name: given[section][name]} if name else given[section]
        elif not section.startswith("hydra"):
            compared = f"{key}.name" if f"{key}.name" in before else key
            if compared not in before or str(before[compared]) not in (typed[key], str(now.get(compared))):
                raise UserError(
                    f"{run.path} ran with {key}={before.get(compared)}, which cannot change when it resumes. "
                    f"Leave out {key}=, or start a new run."
                )
    return config | {key: given[key] for key in ("cache_dir", "allow_edits")} | {"resume": None}
