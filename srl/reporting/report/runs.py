"""Finds run folders and reads them. One that cannot be read becomes a run with status `damaged`."""

import csv
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from srl.core.errors import UserError
from srl.runs.cache import digest
from srl.runs.configs import flatten, split_inputs
from srl.runs.folder import FileHashes, RunFolder

STATUSES = ("finished", "diverged", "failed", "interrupted", "running", "damaged")
PROBE = "probe/mean_r2"
TRAIN_PROBE = "probe/mean_train_r2"
FINAL_PROBE = "probe/mean_final_r2"
MEAN_RETURN = "train/mean_return"
REFIT_PROBE = "probe/mean_refit_r2"
TRAIN_ENV_KEYS = {key: key.replace("/", "/train_env/") for key in (PROBE, FINAL_PROBE, "eval/return")}
PROBE_MEANS = {
    mean: mean.replace("mean_", "") + "/"
    for mean in (
        PROBE,
        TRAIN_PROBE,
        FINAL_PROBE,
        REFIT_PROBE,
        TRAIN_ENV_KEYS[PROBE],
        TRAIN_ENV_KEYS[FINAL_PROBE],
    )
}
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Episodes:
    """`env_steps` and `seconds` are the totals at each episode's end."""

    returns: np.ndarray
    steps: np.ndarray
    env_steps: np.ndarray
    seconds: np.ndarray


@dataclass(eq=False)
class Run:
    name: str
    config: dict[str, Any] = field(default_factory=dict)  # flat, and empty if it cannot be read
    overridden: frozenset[str] = frozenset()
    summary: dict[str, Any] = field(default_factory=dict)
    episodes: Episodes | None = None
    evaluations: Columns = field(default_factory=dict)  # of the greedy policy; the last is the final one
    user_files: FileHashes = field(default_factory=dict)

    @property
    def status(self) -> str:
        return self.summary["status"]

    def number(self, key: str) -> float:
        value = self.summary.get(key)
        return float(value) if isinstance(value, int | float) and math.isfinite(value) else math.nan


def find_runs(folders: Sequence[Path]) -> list[Run]:
    """Each run once, however many folders or links lead to it."""
    visited: set[Path] = set()
    runs = []
    for top in folders:
        if not top.is_dir():
            raise UserError(f"{top} is not a folder. Give the folder of a sweep or of a run.")
        for parent, children, _ in os.walk(top, followlinks=True):
            children.sort()
            folder = RunFolder(Path(parent))
            if (real := folder.path.resolve()) in visited:
                children.clear()
            elif folder.exists():
                runs.append(_read(folder, os.path.relpath(parent, folders[0])))
            visited.add(real)
    if not runs:
        raise UserError(
            f"Found no run (a folder with run.json) under {', '.join(map(str, folders)) or 'no folder'}. "
            "Give the folder of a sweep or of a run."
        )
    _mark_edits(runs)
    return runs


def _mark_edits(runs: Sequence[Run]) -> None:
    """Set apart runs that loaded other versions of a user's file. Loading other files is no difference."""
    seen: dict[tuple[Any, ...], set[str]] = defaultdict(set)
    parts = [(run, f"{group}.code_hash", files) for run in runs for group, files in run.user_files.items()]
    for run, key, files in parts:
        for name, versions in files.items():
            seen[key, run.config.get(key), name].add("+".join(versions))
    for run, key, files in parts:
        code = run.config.get(key)
        if edited := {name: files[name] for name in files if len(seen[key, code, name]) > 1}:
            run.config[key] = digest([code, edited])[:6]


def _read(folder: RunFolder, name: str) -> Run:
    run = Run(name)
    try:
        run.config, run.overridden = _read_config(folder)
        run.summary, run.user_files = folder.summary(), folder.user_files()
        if run.summary.get("status") not in STATUSES:
            raise UserError(f"{folder.summary_file.name} is missing or has no status.")
        for mean, prefix in PROBE_MEANS.items():
            probes = [run.number(key) for key in run.summary if key.startswith(prefix)]
            if known := [r2 for r2 in probes if not math.isnan(r2)]:
                run.summary[mean] = fmean(known)
        if run.status == "finished" and "agent.name" in run.config:
            run.episodes = _read_episodes(folder, run.summary["train/episodes"])
            run.evaluations = _read_evaluations(folder, run)
        if run.episodes:
            run.summary[MEAN_RETURN] = float(run.episodes.returns.mean())
    except Exception as error:  # a file can be damaged in any way, and the other runs still deserve a report
        reason = (
            str(error) if isinstance(error, UserError | OSError) else f"Its files are malformed: {error!r}"
        )
        run.summary = {"status": "damaged", "error": reason}
    return run


def _read_config(folder: RunFolder) -> tuple[dict[str, Any], frozenset[str]]:
    """The config with hashes of its files and the user's code, and the keys set on the command line."""
    record, config = folder.record(), flatten(folder.config())
    if missing := [key for key in ("seed", "env.name", "encoder.name") if key not in config]:
        raise UserError(f"{folder.config_file.name} has no {missing[0]}.")
    config["inputs"], versions = split_inputs(record["inputs"])
    for group in sorted({group for version in versions for group in version}):
        config[f"{group}.code_hash"] = "+".join(
            dict.fromkeys(version.get(group, "")[:6] for version in versions)
        )
    return config, frozenset(folder.overridden())


def _read_columns(path: Path, *names: str) -> np.ndarray:
    try:
        header, *rows = path.read_text(encoding="utf-8").splitlines()
        places = list(map(next(csv.reader([header])).index, names))
        if not rows:
            return np.empty((len(names), 0))
        columns = np.loadtxt(rows, delimiter=",", quotechar='"', comments=None, usecols=places, ndmin=2).T
    except ValueError as error:
        raise UserError(f"{path.name} is not a table of {', '.join(names)}.") from error
    if not np.isfinite(columns).all():
        raise UserError(f"{path.name} has values that are missing or not finite.")
    return columns


def _read_episodes(folder: RunFolder, expected: int) -> Episodes | None:
    """None if the budget ran out before the first episode did."""
    returns, steps, env_steps = _read_columns(folder.episodes_file, "return", "steps", "env_steps")
    if len(returns) != expected:
        raise UserError(f"{folder.episodes_file.name} has {len(returns):,} of {expected:,} episodes.")
    if not expected:
        return None
    ticks, seconds = _read_columns(folder.clock_file, "env_steps", "seconds")
    if not len(ticks) or ticks[-1] < env_steps[-1]:
        raise UserError(f"{folder.clock_file.name} ends before the last episode.")
    return Episodes(returns, steps, env_steps, np.asarray(np.interp(env_steps, ticks, seconds)))


def _read_evaluations(folder: RunFolder, run: Run) -> Columns:
    """A run that has no file of them gives its final evaluation alone."""
    keys = {
        "env_steps": "train/env_steps",
        "episode": "train/episodes",
        "seconds": "time/agent_fit_s",
        "return": "eval/return",
        "success_rate": "eval/success_rate",
    }
    final = {name: np.array([run.number(key)]) for name, key in keys.items()}
    final = {name: value for name, value in final.items() if np.isfinite(value).all()}
    if not folder.evaluations_file.exists():
        return final
    columns = _read_columns(folder.evaluations_file, *final)
    return dict(zip(final, columns, strict=True)) if columns.size else final
