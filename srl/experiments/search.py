"""What a job returns to Hydra's sweeper, so that one such as Optuna's can search."""

import math
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.plugins.config_source import ConfigLoadError
from omegaconf import DictConfig, OmegaConf

from srl.core.checks import offer
from srl.core.errors import UserError
from srl.reporting.terminal import format_value

# The numbers of a summary, and the means that a report adds. A * is a name that only a run can tell.
ENCODER_METRICS = (
    *(f"probe/mean_{kind}" for kind in ("r2", "train_r2", "final_r2", "refit_r2")),
    *(f"probe/{kind}/*" for kind in ("r2", "train_r2", "final_r2", "refit_r2", "velocity_r2", "f1_*")),
    "probe/train_env/*",
    *(f"probe/{name}" for name in ("gtc", "knn_mse", "f1")),
    *(f"probe/action_{kind}{view}" for kind in ("r2", "accuracy") for view in ("", "_one_frame")),
    "encoder/*",
    "time/*",
)
AGENT_METRICS = (
    *(f"eval/{name}" for name in ("return", "normalised", "success_rate", "steps_over_optimal")),
    *(f"eval/{name}" for name in ("return_std", "cut_episodes")),
    *(f"eval/train_env/{name}" for name in ("return", "normalised", "success_rate")),
    *(f"train/{name}" for name in ("mean_return", "return", "success_rate", "first_win_episode")),
    *(f"train/{name}" for name in ("episodes", "env_steps", "cut_episodes")),
)
OPTUNA_DEFAULTS = {
    "optuna": {"direction": "maximize"},  # the plugin's own would seek the lowest return
    "sampler/tpe": {"seed": 0},  # so that a repeated command meets its finished trials, and goes on
    "sampler/random": {"seed": 0},
    "sampler/cmaes": {"seed": 0},
    "sampler/nsgaii": {"seed": 0},
}


def set_optuna_defaults() -> None:
    """Call it once Hydra has found its plugins."""
    store = ConfigStore.instance()
    for path, defaults in OPTUNA_DEFAULTS.items():
        with suppress(ConfigLoadError):  # the plugin is an extra
            stored = store.load(f"hydra/sweeper/{path}.yaml")
            stored.node.merge_with(defaults)
            store.store(stored.name, stored.node, stored.group, stored.package, stored.provider)


@dataclass(frozen=True)
class Search:
    metric: str
    is_grid: bool  # Hydra's basic sweeper, which runs every combination whatever the jobs return
    direction: str | None  # where the sweeper has that key, as Optuna's does

    @classmethod
    def of(cls, composed: DictConfig, sweeper: DictConfig) -> Search:
        known = (*AGENT_METRICS, *ENCODER_METRICS) if "agent" in composed else ENCODER_METRICS
        chosen = str(OmegaConf.select(composed, "search.metric", default="auto"))
        metric = known[0] if chosen == "auto" else chosen
        if not any(fnmatchcase(metric, pattern) for pattern in known):
            raise UserError(f"search.metric cannot be {metric}. {offer(metric, known)}")
        direction = sweeper.get("direction")
        direction = getattr(direction, "name", direction)
        if direction not in (None, "maximize", "minimize"):
            raise UserError(f"hydra.sweeper.direction must be maximize or minimize, not {direction}.")
        return cls(metric, sweeper._target_.endswith(".BasicSweeper"), direction)

    @property
    def worst(self) -> float:
        """For a job with no result. A sampler learns to avoid such values, but would ignore an error."""
        return {"maximize": -math.inf, "minimize": math.inf}.get(str(self.direction), math.nan)

    def check_space(self, hydra: DictConfig) -> None:
        words = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
        parsed = OverridesParser.create().parse_overrides([*words, *hydra.overrides.task])
        seed = {override.key_or_group: override for override in parsed}.get("seed")
        if seed and seed.is_sweep_override() and not self.is_grid:
            raise UserError("A search over seed would pick the luckiest. Give it one seed, as in seed=0.")

    def value(self, outcome: Mapping[str, Any]) -> float | None:
        """None unless the job finished with a finite value."""
        if outcome["status"] != "finished":
            return None
        summary = outcome if self.metric in outcome else _with_means(Path(outcome["folder"]))
        numbers = {key: value for key, value in summary.items() if isinstance(value, int | float)}
        # Training may give no episode and no win, but the encoder's measures do not depend on luck.
        if not (self.is_grid or self.metric in AGENT_METRICS or self.metric in summary):
            raise UserError(f"These runs give no search.metric={self.metric}. {offer(self.metric, numbers)}")
        value = float(numbers.get(self.metric, math.nan))
        return value if math.isfinite(value) else None

    def conclusion(self, outcomes: Sequence[Mapping[str, Any]]) -> str:
        trials = [outcome for outcome in outcomes if outcome["value"] is not None]
        if not trials:
            return f"No trial gave a value of {self.metric}."
        word, choose = ("lowest", min) if self.direction == "minimize" else ("highest", max)
        best = choose(trials, key=lambda outcome: outcome["value"])
        return (
            f"The {word} {self.metric} of {len(outcomes)} trials is {format_value(best['value'])}. "
            f"That is partly luck, so run it again on fresh seeds:\n{shlex.join(best['overrides'])}"
        )


def _with_means(folder: Path) -> Mapping[str, Any]:
    from srl.reporting.report.runs import find_runs

    return find_runs([folder])[0].summary
