"""The function that Hydra calls for each job, alone or in a sweep."""

import atexit
import contextlib
import functools
import gc
import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from srl.core.errors import Interrupted, UserError, plain_errors
from srl.experiments.config import adopt_option, allow_imports_from, resolve
from srl.experiments.resuming import follow_resume
from srl.experiments.search import Search
from srl.reporting import terminal
from srl.runs.configs import Config, as_override, split_override
from srl.runs.folder import RunFolder


def run_job(composed: DictConfig) -> float | None:
    """In a sweep, returns the job's value of `search.metric`."""
    hydra = HydraConfig.get()
    own_folders = [
        source.path for source in hydra.runtime.config_sources if source.provider == "command-line"
    ]
    allow_imports_from([hydra.runtime.cwd, *own_folders])
    output = Path(hydra.runtime.output_dir)
    if hydra.mode == RunMode.MULTIRUN:
        from srl.experiments.sweeps import run_sweep_job

        search = Search.of(composed, hydra.sweeper)
        return run_sweep_job(hydra, lambda: job_config(composed, hydra.overrides.task), search)
    try:
        with plain_errors():  # here too, or Hydra would add a line of its own
            _run_alone(job_config(composed, hydra.overrides.task), output, hydra.overrides.task)
    finally:
        if "hydra.run.dir" not in dict(map(split_override, hydra.overrides.hydra)):
            with contextlib.suppress(OSError):
                output.rmdir()  # Hydra makes it before a job can refuse, or resume elsewhere
    return None


def job_config(composed: DictConfig, overrides: Sequence[str]) -> Config:
    if not (checkpoint := composed.encoder.checkpoint):
        return resolve(composed)
    from srl.encoders.files import read_origin

    path = Path(str(checkpoint)).expanduser().resolve()
    path = RunFolder(path).encoder_file if path.is_dir() else path
    option, class_name = read_origin(path)
    for key, value in map(split_override, overrides):
        if (key == "encoder" and value != option) or (
            key.startswith("encoder.") and key not in ("encoder.checkpoint", "encoder.seed", "encoder.update")
        ):
            raise UserError(
                f"{path} holds a fitted encoder={option}, which {key}={value} cannot change. Leave one out."
            )
    adopt_option(composed, option, class_name)
    config = resolve(composed)
    kept: dict[str, Any] = {key: config["encoder"][key] for key in ("name", "seed", "update")}
    if not config["encoder"]["_target_"].startswith("srl."):
        kept["_target_"] = config["encoder"]["_target_"]
    return config | {"encoder": kept | {"checkpoint": str(path)}}


def _check_before_torch(config: Config, overrides: Sequence[str]) -> None:
    """`Experiment` checks all this too, but only after seconds of imports."""
    from srl.experiments.eval_env import eval_section, naming_eval_env
    from srl.experiments.options import Options
    from srl.experiments.parts import env_factory

    Options(config)
    if any(split_override(word)[0].startswith("env.") for word in overrides):
        env_factory(config["env"])().close()
    if (section := eval_section(config)) != config["env"]:
        with naming_eval_env():
            env_factory(section)


@functools.cache
def _import_the_libraries() -> None:
    """Their objects live to the end, yet the collector would walk them again and again."""
    gc.disable()
    try:
        importlib.import_module("srl.experiments.experiment")
        gc.freeze()
        atexit.register(gc.unfreeze)  # or nanobind, which Triton uses, reports leaks
    finally:
        gc.enable()


def _run_alone(config: Config, output: Path, overrides: Sequence[str]) -> None:
    config, resumed = follow_resume(config, overrides)
    _check_before_torch(config, overrides)
    _import_the_libraries()
    from srl.experiments.experiment import Experiment

    experiment, run, display = Experiment(config, resumed), resumed or RunFolder(output), terminal.Terminal()
    try:
        summary = experiment.run(run, display, overrides)
    except Interrupted:
        fix = f" Continue with {as_override('resume', run.path)}" if "agent" in config else ""
        display.note(f"Interrupted.{fix}")
        raise
    terminal.print_result(experiment.name, summary, run.path)
    if experiment.tracking_hint:
        display.note(experiment.tracking_hint)
    if summary["status"] != "finished":
        sys.exit(summary["error"])
