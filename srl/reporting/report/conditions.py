"""Decides which runs are seeds of one condition, and names each condition and env."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from natsort import natsort_keygen, ns

from srl.evaluation.statistics import interquartile_mean
from srl.reporting.report.runs import STATUSES, Run
from srl.runs.configs import pins_encoder_seed, seedless

FOLLOWS_SEED = "seed"
# These say what encoder and agent see of a Gymnasium env, and leave its task the same.
GYM_VIEW_KEYS = ("frames", "size", "grey", "factors", "extras", "action_mask", "adapter_version")
SYSTEMS = "systems"  # stands for the agent where each row has its own
SHARED_BY_SYSTEMS = ("env.", "eval_env.", "eval.", "budget.", "data.frames", "encoder.name")
Setup = dict[str, str]  # the keys that decide what a run learns, with their values as text
natural_order = natsort_keygen(alg=ns.FLOAT)  # scae4 before scae10, and lr=0.05 before lr=0.1


@dataclass(frozen=True, eq=False)
class Condition:
    env: str
    encoder: str  # with the keys that tell it from others of the same env, encoder and agent
    agent: str  # empty if only the encoder was fitted
    setup: Setup
    runs: list[Run]  # one for each seed
    repeats: list[Run]  # further runs of those seeds

    @property
    def finished(self) -> list[Run]:
        return [run for run in self.runs if run.status == "finished"]

    @property
    def losses(self) -> str:
        return describe_losses(self.runs)

    def values(self, key: str) -> np.ndarray:
        """A summary's number, from each finished run that has it."""
        values = np.array([run.number(key) for run in self.finished])
        return values[~np.isnan(values)]


def describe_losses(runs: Iterable[Run]) -> str:
    """As in `2 diverged, 1 failed`."""
    counts = Counter(run.status for run in runs)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES[1:] if counts[status])


def pooled(conditions: Iterable[Condition], key: str) -> float:
    """The interquartile mean over all their finished runs, or NaN if none has the number."""
    values = [value for condition in conditions for value in condition.values(key)]
    return float(interquartile_mean(values)) if values else np.nan


def group[Item](items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Any, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def as_text(value: Any) -> str:
    if isinstance(value, str) and value.isprintable():
        return value
    return json.dumps(value, separators=(",", ":"), default=str)


def find_conditions(runs: Sequence[Run]) -> list[Condition]:
    """Sorted by env, encoder and agent. A run whose config is unreadable is in none."""
    setups = {run: _setup(run) for run in runs if run.config}
    for family in group(setups, lambda run: frozenset(setups[run].items())).values():
        for run, seed in zip(family, _encoder_seeds(family), strict=True):
            setups[run]["encoder.seed"] = seed
    overridden = {key for run in runs for key in run.overridden}

    # Older runs lack env.cut_at, so it makes another env only where runs set it differently.
    cuts = {setup["env.cut_at"] for setup in setups.values() if "env.cut_at" in setup}
    envs = {run: _task(setup, keeps_cut=len(cuts) > 1) for run, setup in setups.items()}
    names = _labels(envs, "name", {key.removeprefix("env.") for key in overridden})
    env_labels = {run: " ".join([names[run], *eval_env_words(setup)]) for run, setup in setups.items()}
    conditions = []
    cells = group(setups, lambda run: (env_labels[run], setups[run].get("agent.name", "")))
    for (env, agent), members in cells.items():
        labels = _labels({run: setups[run] for run in members}, "encoder.name", overridden)
        for same in group(members, lambda run: frozenset(setups[run].items())).values():
            conditions.append(Condition(env, labels[same[0]], agent, setups[same[0]], *_split_repeats(same)))
    return sorted(conditions, key=lambda c: natural_order((c.env, c.encoder, c.agent)))


def as_systems(conditions: Sequence[Condition]) -> Sequence[Condition]:
    """If each agent comes with an encoder of its own, the pairs are compared, as rows of one table."""
    pairs = {(condition.encoder, condition.agent) for condition in conditions}
    encoders, agents = ({pair[part] for pair in pairs} for part in (0, 1))
    if len(encoders) < 2 or len(agents) < len(pairs) or "" in agents:
        return conditions
    return [
        replace(
            c,
            encoder=f"{c.encoder} + {c.agent}",
            agent=SYSTEMS,
            setup={key: value for key, value in c.setup.items() if key.startswith(SHARED_BY_SYSTEMS)},
        )
        for c in conditions
    ]


def eval_env_words(setup: Setup) -> list[str]:
    """How evaluation differs from training. Scores mean something else then, so an env's label says it."""
    changes = sorted(item for item in setup.items() if item[0].startswith("eval_env."))
    return [f"{key}={value}" for key, value in changes if setup.get(key.removeprefix("eval_")) != value]


def _setup(run: Run) -> Setup:
    setup = {key: as_text(value) for key, value in seedless(run.config).items()}
    names = [key.split(".")[1] for key in setup if key.startswith("objective.") and key.endswith("._target_")]
    return setup | ({"objective": "+".join(sorted(names))} if names else {})


def _task(setup: Setup, keeps_cut: bool) -> Setup:
    """The env's keys, but for how it is observed. A name that covers many tasks says which."""
    task = {key[4:]: value for key, value in setup.items() if key.startswith("env.")}
    for key in [
        *(GYM_VIEW_KEYS if "id" in task else ["frames", "last_action"]),
        *([] if keeps_cut else ["cut_at"]),
    ]:
        task.pop(key, None)
    if task["name"] == "gym" and "id" in task:
        task["name"] = task["id"]
    elif task["name"] == "dmc" and "task" in task:
        task["name"] = task["task"]
    elif task["name"] == "atari" and "game" in task:
        task["name"] = f"atari game={task['game']}"
    return task


def _encoder_seeds(family: Sequence[Run]) -> list[str]:
    """Each run's pinned encoder seed, or FOLLOWS_SEED, among runs that differ by seeds alone.

    A config with encoder.seed equal to seed could be either. It counts as pinned if other runs pin
    that value, and either its own command line does too or no run clearly follows.
    """
    seeds = {run: as_text(run.config.get("encoder.seed", run.config["seed"])) for run in family}
    pinned = {own for run, own in seeds.items() if pins_encoder_seed(run.config, overridden=())}
    some_follow = not pinned.issuperset(seeds.values())
    return [
        own
        if own in pinned and (pins_encoder_seed(run.config, run.overridden) or not some_follow)
        else FOLLOWS_SEED
        for run, own in seeds.items()
    ]


def _split_repeats(runs: Sequence[Run]) -> tuple[list[Run], list[Run]]:
    """Of several runs of one seed, the first that got furthest counts."""
    by_status = sorted(runs, key=lambda run: STATUSES.index(run.status))
    seeds = group(by_status, lambda run: as_text(run.config["seed"])).values()
    return [same[0] for same in seeds], [run for same in seeds for run in same[1:]]


def _labels(setups: Mapping[Run, Setup], name_key: str, overridden: Collection[str]) -> dict[Run, str]:
    """Each setup's name, followed by the keys that tell it from others of that name."""
    labels = {}
    for name, runs in group(setups, lambda run: setups[run][name_key]).items():
        distinct = list({frozenset(setups[run].items()): setups[run] for run in runs}.values())
        keys = _telling_keys(distinct, overridden)
        for run in runs:
            labels[run] = " ".join([name, *(f"{key}={setups[run].get(key, 'unset')}" for key in keys)])
    return labels


def _telling_keys(setups: Sequence[Setup], overridden: Collection[str]) -> list[str]:
    """Keys that tell all the setups apart, none of them spare. Causes go before the values they set."""

    def kinds(keys: Sequence[str]) -> int:
        return len({tuple(setup.get(key) for key in keys) for setup in setups})

    candidates = sorted(
        {key for setup in setups for key in setup},
        key=lambda key: (
            key != "settings",
            not key.endswith(".name") and key != "objective",
            key not in overridden,
            key == "inputs" or key.endswith("code_hash"),
            key,
        ),
    )
    chosen: list[str] = []
    while kinds(chosen) < len(setups):
        chosen.append(max(candidates, key=lambda key: kinds([*chosen, key])))
    for key in chosen[::-1]:
        if kinds(rest := [other for other in chosen if other != key]) == len(setups):
            chosen = rest
    return sorted(chosen, key=candidates.index)
