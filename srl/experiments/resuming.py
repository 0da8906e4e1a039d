"""All that is asked of a run folder that is already there, in the order in which a run asks it.

What is wrong with the folder shows here, before any write. Only opening the agent loads torch.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from srl.core import checks
from srl.core.errors import UserError
from srl.core.files import is_whole_archive
from srl.runs.configs import (
    INCIDENTAL_KEYS,
    Config,
    as_override,
    decisive,
    flatten,
    foreign_modules,
    split_inputs,
    split_override,
)
from srl.runs.folder import RunFolder

if TYPE_CHECKING:
    from srl.experiments.agent_stage import AgentStage
    from srl.experiments.user_files import UserFiles

MAY_CHANGE = (*INCIDENTAL_KEYS, "budget", "eval", "hydra")
RENEWED_AT_EACH_START = ("status", "error", "train/", "eval/", "time/agent")


def stored_config(run: RunFolder, trusted: set[str], fix: str) -> Config:
    """A run folder may come from anyone, so it alone never decides what is imported."""
    config = run.config()
    if "agent" not in config:
        use = as_override("encoder.checkpoint", run.encoder_file)
        raise UserError(f"{run.path} holds only an encoder. Train an agent on it: train_agent.py {use}")
    for module in sorted(foreign_modules(config) - trusted - set(sys.modules)):
        raise UserError(
            f"{run.path} uses code from the module {module}. If you trust it, {fix.format(module)}."
        )
    return config


def follow_resume(given: Config, overrides: Sequence[str]) -> tuple[Config, RunFolder | None]:
    """The config to run, and the folder that `resume=` names, if it names one."""
    if not given.get("resume"):
        return given, None
    run = RunFolder(Path(str(given["resume"])).expanduser().resolve())
    return _resumed_config(run, given, overrides), run


def _resumed_config(run: RunFolder, given: Config, overrides: Sequence[str]) -> Config:
    """The stored config with this command's budget and recording options. Other overrides must agree."""
    config = stored_config(
        run,
        foreign_modules(given),
        "name it beside resume=, with the run's env= and env.id=, or its --config-dir and options",
    )
    run.check_config()
    typed = dict(map(split_override, overrides))
    before, now = (
        flatten(each) | {"objective": f"[{','.join(each.get('objective', ()))}]"} for each in (config, given)
    )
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


def resumed_inputs(run: RunFolder, user_files: UserFiles, allow_edits: bool) -> list[Any]:
    """The run's inputs, with one more version of the user's code if that was edited."""
    inputs, code, edited = (
        run.record()["inputs"],
        user_files.definitions(),
        user_files.edited(run.user_files()),
    )
    _, versions = split_inputs(inputs)
    redefined = sorted({group for group, _ in code.items() ^ versions[-1].items()}) if versions else []
    if (redefined or edited) and not checks.flag("allow_edits", allow_edits):
        what = f"The code of the {' and '.join(redefined)}" if redefined else f"Your file {edited[0]}"
        raise UserError(
            f"{what} has changed since {run.path} ran, so its results could mix two "
            "experiments. Start a new run, or add allow_edits=true if the edit changes no result."
        )
    return [*inputs, code] if redefined else inputs


def check_not_taken(run: RunFolder, config: Config, identity: str, user_files: UserFiles) -> None:
    """Without `resume=`, a run may enter a folder that is empty or that holds this same run."""
    if not run.exists():
        for ours in run.files():
            if ours.exists():
                raise UserError(f"{ours} would be overwritten. Choose an empty folder for the run.")
    elif run.record()["identity"] != identity or user_files.edited(run.user_files()):
        before, now = flatten(decisive(run.config())), flatten(decisive(config))
        changed = sorted(key for key in before | now if before.get(key) != now.get(key))
        raise UserError(
            f"{run.path} holds another run (other {', '.join(changed[:3]) or 'input files or code'}). "
            "Choose another folder, or continue that run with resume=."
        )


def result_stands(run: RunFolder, identity: str) -> bool:
    """Whether the run has ended, and nothing more is asked of it."""
    return run.has_ended() and run.record()["identity"] == identity


def agent_to_continue(config: Config, run: RunFolder) -> AgentStage | None:
    """None if the run has yet to get its encoder."""
    if not run.has_encoder():
        if run.agent_file.exists():  # an encoder fitted now might not be the one that it learned on
            raise UserError(f"{run.summary_file} is missing or damaged. Restore it, or start a new run.")
        return None
    if run.summary()["status"] == "finished" and not run.agent_file.exists():
        raise UserError(f"{run.agent_file} is missing. Restore it, or start a new run.")
    stage = saved_agent(config, run)
    # Training cannot be undone, so a smaller budget would label the run wrongly.
    before, log = run.config()["budget"], stage.agent.log
    for limit, done in (("episodes", len(log)), ("steps", log.env_steps)):
        if config["budget"][limit] != before[limit] and getattr(stage.budget, limit) < done:
            raise UserError(f"{run.path} has already trained for {done:,} {limit}. Raise budget.{limit}.")
    return stage


def saved_agent(config: Config, run: RunFolder) -> AgentStage:
    from srl.experiments.agent_stage import AgentStage

    if not is_whole_archive(run.statistics_file):
        raise UserError(f"{run.statistics_file} is missing or damaged. Restore it, or start a new run.")
    return AgentStage.in_folder(config, run)


def start(
    run: RunFolder, config: Config, identity: str, inputs: Any, overrides: Sequence[str]
) -> dict[str, Any]:
    """Record one more start, the first or a later one. Returns what still holds of the summary."""
    kept = {key: value for key, value in run.summary().items() if not key.startswith(RENEWED_AT_EACH_START)}
    if run.has_ended():
        run.keep_summary()
        run.write_summary({"status": "running", **kept})  # or it could pass for the new result
    run.begin(config, identity, inputs, overrides)
    run.write_summary({"status": "running", **kept})
    return kept
