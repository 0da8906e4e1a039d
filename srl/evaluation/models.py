"""What an agent's learned model is worth: how its code lays out the world, and what planning adds."""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from srl.agents.acting import AgentPolicy
from srl.agents.base import Agent
from srl.agents.crar.agent import CRAR
from srl.core import checks
from srl.core.chunks import even_chunks
from srl.core.seeds import derive_seed
from srl.envs.finite import FiniteEnv
from srl.envs.play import Player, RandomPolicy
from srl.evaluation import policy
from srl.evaluation.probes import predict
from srl.evaluation.regression import fit_linear
from srl.features.task import FeatureTask

MOST_STATES, FOLDS, ROUNDS = 1000, 5, 150


class Layout(NamedTuple):
    """A row for each of some states."""

    codes: np.ndarray
    predicted: np.ndarray  # (states, actions, ...): the code that the model expects next
    factors: np.ndarray
    ends: np.ndarray  # no move follows this state
    r2: dict[str, float]  # of each true factor that varies, read linearly from held-out states' codes


def lay_out(agent: CRAR, task: FeatureTask) -> Layout:
    """Over a finite env's states, or over those that random play meets in evaluation."""
    if isinstance(env := task.env, FiniteEnv):
        states = np.random.default_rng(0).permutation(len(env.factors))[:MOST_STATES]
        at_rest = states[:, None].repeat(task.features.depth, axis=1)
        chunks = even_chunks(at_rest, task.features.size)
        parts = [agent.imagine(task.features(task.codes_of(chunk))) for chunk in chunks]
        codes, predicted = map(np.concatenate, zip(*parts, strict=True))
        factors, ends = env.factors[states], env.table.terminal[states]
    else:
        codes, predicted, factors, ends = _met_in_play(agent, task)
    # A map holds positions by where things are in it, and has too many values for so few states.
    r2 = _held_out_r2(codes, factors, env.observed.factor_names) if codes.ndim == 2 else {}
    return Layout(codes, predicted, factors, ends, r2)


def check_depths(agent: Agent, depths: Any) -> list[int]:
    """`eval.plan_depths`. Other agents pass it over, so that one sweep may hold both kinds."""
    listed = depths if isinstance(depths, list | tuple) else [depths]
    check = agent.check_depth if isinstance(agent, CRAR) else partial(checks.count, minimum=0)
    return sorted({check("eval.plan_depths", depth) for depth in listed})


def summarise(
    agent: Agent, task: FeatureTask, protocol: policy.Protocol, depths: Sequence[int]
) -> dict[str, float]:
    """The code's R², and the play of the same networks on the same episodes at each depth of planning."""
    if not isinstance(agent, CRAR):
        return {}
    own, summary = (
        agent.plan_depth,
        {f"eval/code_r2/{name}": r2 for name, r2 in lay_out(agent, task).r2.items()},
    )
    try:
        for agent.plan_depth in depths:
            means = policy.play(agent, task, protocol).means()
            summary |= {f"eval/depth_{agent.plan_depth}/{name}": mean for name, mean in means.items()}
    finally:
        agent.plan_depth = own
    return summary


def _met_in_play(agent: CRAR, task: FeatureTask) -> tuple[np.ndarray, ...]:
    """Rows take the games in turn, so that each fold is a game of its own."""
    seed, rows = derive_seed(agent.seed, "layout"), []
    with policy.evaluation_games(task, seed, range(FOLDS), FOLDS) as games:
        watcher = AgentPolicy(agent, FOLDS, task=task)
        for played in islice(Player(games, RandomPolicy(games, seed)), ROUNDS):
            watcher.observe(played)
            factors = [info.get("factors", ()) for _, info in games.latest]
            rows.append((*agent.imagine(watcher.features), np.array(factors), played.terminated))
    return tuple(map(np.concatenate, zip(*rows, strict=True)))


def _held_out_r2(codes: np.ndarray, factors: np.ndarray, names: Sequence[str]) -> dict[str, float]:
    if not names:
        return {}
    folds, errors = np.arange(len(codes)) % FOLDS, np.empty(factors.shape)
    for fold in np.unique(folds):
        fit = fit_linear(codes[folds != fold], factors[folds != fold])
        errors[folds == fold] = predict(fit, codes[folds == fold]) - factors[folds == fold]
    return {
        name: float(1 - np.nanmean(error**2) / np.nanvar(true))
        for name, error, true in zip(names, errors.T, factors.T, strict=True)
        if len(np.unique(true[~np.isnan(true)])) > 1
    }
