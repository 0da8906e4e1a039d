"""How good a greedy policy is, beside random play: from every start on a finite env, or on fresh episodes."""

import itertools
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from srl.agents.acting import AgentPolicy
from srl.agents.base import Agent, EpisodeLog
from srl.core.progress import Advance, ignore_progress
from srl.core.seeds import derive_seed
from srl.envs.finite import FiniteEnv
from srl.envs.games import Games
from srl.envs.play import Perturbed, Player, Policy, RandomPolicy
from srl.envs.wrapper import bare
from srl.evaluation import boards, every_start
from srl.features.task import FeatureTask

GAMES_AT_ONCE = 32
QUICK_STARTS = 128


@dataclass(frozen=True)
class Protocol:
    """How a policy is played. On a finite env only `most_starts` counts."""

    episodes: int
    seed: int
    epsilon: float = 0.0
    most_starts: int | None = None  # for an agent with no action values, which has to play each

    def quick(self, episodes: int) -> Protocol:
        """For the evaluations during training."""
        return replace(self, episodes=episodes, most_starts=QUICK_STARTS)


@dataclass(frozen=True)
class Played:
    """A value for each episode."""

    steps: np.ndarray
    returns: np.ndarray
    cut: np.ndarray  # ended by a step limit
    won: np.ndarray | None  # if the env has wins

    def means(self) -> dict[str, float]:
        means = {"return": float(self.returns.mean()), "steps": float(self.steps.mean())}
        return means if self.won is None else means | {"success_rate": float(self.won.mean())}


def evaluation_games(task: FeatureTask, seed: int, episodes: range, total: int) -> closing[Games]:
    """An env for each of these episodes, at the start that it has in an evaluation of `total`."""
    games = Games(task.make_env, len(episodes), seed, task.channel)
    games.options = [task.env.evaluation_start(episode, total) for episode in episodes]
    return closing(games)


def policy_of(agent: Agent, task: FeatureTask, games: Games, epsilon: float, seed: int) -> Policy:
    """Greedy, but for a share `epsilon` of random actions."""
    chance = RandomPolicy(games, seed)
    if epsilon == 1:
        return chance
    greedy = AgentPolicy(agent, games.count, task=task)
    return Perturbed(greedy, chance, epsilon) if epsilon else greedy


def play_episodes(
    agent: Agent, task: FeatureTask, protocol: Protocol, advance: Advance = ignore_progress
) -> Played:
    """Each is played whole, in an env of its own, so that short ones are not favoured."""
    ended: dict[int, tuple[int, float, bool, Any]] = {}
    for start in range(0, protocol.episodes, GAMES_AT_ONCE):
        episodes = range(start, min(start + GAMES_AT_ONCE, protocol.episodes))
        seed = derive_seed(protocol.seed, "evaluation", start)
        with evaluation_games(task, seed, episodes, protocol.episodes) as games:
            policy = policy_of(agent, task, games, protocol.epsilon, derive_seed(seed, "actions"))
            for played in Player(games, policy, once=True):
                for game, steps, total, outcome in played.endings:
                    ended[start + game] = steps, total, not played.terminated[game], outcome.get("won")
                    advance(len(ended), protocol.episodes)
    lengths, returns, cut, won = map(np.array, zip(*(ended[key] for key in sorted(ended)), strict=True))
    return Played(lengths, returns, cut, None if all(win is None for win in won) else won.astype(bool))


def play(agent: Agent, task: FeatureTask, protocol: Protocol, advance: Advance = ignore_progress) -> Played:
    if task.table is None:
        return play_episodes(agent, task, protocol, advance)
    rollouts = every_start.roll_out(agent, task, protocol.most_starts)
    return Played(rollouts.steps, rollouts.returns, rollouts.cut, rollouts.won)


def summarise(
    played: Played, agent: Agent, task: FeatureTask, protocol: Protocol, advance: Advance = ignore_progress
) -> dict[str, Any]:
    """The summary's `eval/` keys, for which random play is evaluated in the same way."""
    means, env = played.means(), bare(task.env)
    summary: dict[str, Any] = {"episodes": len(played.steps), "return": means["return"]}
    if task.table is None:
        summary["return_std"] = float(played.returns.std())
    elif (ratio := boards.steps_over_optimal(task.table, played.steps)) is not None:
        summary["steps_over_optimal"] = ratio
    anchors: tuple[float, float] | None
    if isinstance(env, FiniteEnv):  # whatever its frames show
        chance = dict(zip(("return", "success_rate"), boards.random_play(env.table), strict=True))
        anchors = chance["return"], boards.optimal_return(env.table)
    else:
        chance = play_episodes(agent, task, replace(protocol, epsilon=1), advance).means()
        low, high = env.published_scores() or (None, None)
        anchors = None if high is None else (chance["return"] if low is None else low, high)
    summary["random_return"] = chance["return"]
    if "success_rate" in means.keys() | chance.keys():  # an env may tell of wins only when they happen
        summary["success_rate"] = means.get("success_rate", 0.0)
        summary["random_success_rate"] = chance.get("success_rate", 0.0)
    if anchors and not np.isclose(*anchors):
        summary["reference_return"] = anchors[1]
        summary["normalised"] = (means["return"] - anchors[0]) / (anchors[1] - anchors[0])
    summary["cut_episodes"] = 0 if task.env.ends_by_time else int(played.cut.sum())
    return {f"eval/{key}": value for key, value in summary.items()}


def record_clip(
    agent: Agent, task: FeatureTask, seed: int, max_steps: int, as_seen: bool = False
) -> list[np.ndarray]:
    """Colour images of the greedy policy's first `max_steps` steps, or of its whole episode if shorter.
    With `as_seen`, they are the frames that the encoder gets."""
    with evaluation_games(task, derive_seed(seed, "clip"), range(1), 1) as games:
        rounds = itertools.islice(Player(games, AgentPolicy(agent, 1, task=task), once=True), max_steps + 1)
        images: list[Any] = [games.latest[0][0] if as_seen else games.envs[0].render() for _ in rounds]
    return [np.asarray(image) for image in images if image is not None]


def summarise_training(log: EpisodeLog, last: int = 50) -> dict[str, float | None]:
    summary: dict[str, float | None] = {"train/episodes": len(log), "train/env_steps": log.env_steps}
    if len(log):
        summary["train/return"] = float(np.mean(log.columns["return"][-last:]))
    if "cut" in log.columns:
        summary["train/cut_episodes"] = sum(map(bool, log.columns["cut"]))
    if won := [bool(value) for value in log.columns.get("won", [])]:
        summary["train/success_rate"] = float(np.mean(won[-last:]))
        summary["train/first_win_episode"] = won.index(True) + 1 if any(won) else None
    return summary
