"""How good a greedy policy is: from every start on a finite env, and on fresh games elsewhere."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from srl.agents.base import Agent, EpisodeLog
from srl.core.history import push
from srl.core.seeds import derive_seed
from srl.encoders.base import VALUES_PER_CHUNK
from srl.features.task import FeatureTask

GAMES_AT_ONCE = 32
STALLED = 1000  # steps with no change and no reward, as when a policy never serves the ball


def state_values(agent: Agent, task: FeatureTask, histories: np.ndarray) -> np.ndarray:
    """Action values for (batch, depth) histories of a finite env's states."""
    chunks = np.array_split(histories, 1 + len(histories) * task.features.size // VALUES_PER_CHUNK)
    return np.vstack(
        [agent.action_values(task.features(task.codes_of(chunk))) for chunk in chunks if len(chunk)]
    )


@dataclass(frozen=True)
class Rollouts:
    """The greedy policy from each state in which an episode can start."""

    steps: np.ndarray
    returns: np.ndarray
    won: np.ndarray
    shortest: np.ndarray
    paths: list[np.ndarray]  # the states visited, for a few of the starts

    def summary(self) -> dict[str, float]:
        return {
            "eval/episodes": len(self.steps),
            "eval/return": float(self.returns.mean()),
            "eval/success_rate": float(self.won.mean()),
            "eval/steps_over_optimal": float(self.steps.sum() / self.shortest.sum()),
        }


def roll_out_every_start(agent: Agent, task: FeatureTask, n_paths: int = 8) -> Rollouts:
    table = task.table
    assert table is not None
    depth, n_starts = task.features.depth, len(table.starts)
    policy = _finite_policy(agent, task)
    history = table.starts[:, None].repeat(depth, axis=1)
    steps, returns = np.zeros(n_starts, int), np.zeros(n_starts)
    playing = np.arange(n_starts)
    shown = np.random.default_rng(0).permutation(n_starts)[:n_paths]
    visited = [history[shown, 0]]
    for _ in range(table.max_steps):
        states, actions = history[playing, 0], policy(history[playing])
        returns[playing] += table.reward[states, actions]
        steps[playing] += 1
        moved = table.next_state[states, actions]
        history[playing] = push(history[playing], moved, np.zeros(len(playing), bool), depth)
        visited.append(history[shown, 0])
        playing = playing[~table.terminal[moved]]
        if not len(playing):
            break
    returns[playing] += table.timeout_reward
    paths = [path[: length + 1] for path, length in zip(np.array(visited).T, steps[shown], strict=True)]
    return Rollouts(
        steps, returns, table.terminal[history[:, 0]], table.shortest_paths()[table.starts], paths
    )


def _finite_policy(agent: Agent, task: FeatureTask) -> Callable[[np.ndarray], np.ndarray]:
    """Greedy actions for histories of states. They are kept, as a looping policy meets them often."""
    assert task.table is not None
    if task.features.depth == 1:
        actions = state_values(agent, task, np.arange(len(task.table.terminal))[:, None]).argmax(axis=1)
        return lambda histories: actions[histories[:, 0]]
    known: dict[bytes, int] = {}

    def policy(histories: np.ndarray) -> np.ndarray:
        keys = [history.tobytes() for history in histories]
        if new := [row for row, key in enumerate(keys) if key not in known]:
            chosen = state_values(agent, task, histories[new]).argmax(axis=1)
            known.update(zip((keys[row] for row in new), chosen, strict=True))
        return np.array([known[key] for key in keys])

    return policy


def play_games(
    agent: Agent, task: FeatureTask, episodes: int, seed: int, advance: Callable[[int, int], None]
) -> EpisodeLog:
    """Each game counts its first episode only, so that short ones are not favoured. A stalled one ends."""
    log = EpisodeLog()
    for start in range(0, episodes, GAMES_AT_ONCE):
        count = min(GAMES_AT_ONCE, episodes - start)
        code = task.coder(count)
        history: np.ndarray | None = None
        actions, steps, returns = np.zeros(count, int), np.zeros(count, int), np.zeros(count)
        playing, still = np.ones(count, bool), np.zeros(count, int)
        with closing(task.games(count, derive_seed(seed, "evaluation", start))) as games:
            while playing.any():
                games.send(np.where(playing, actions, games.REST))
                seen, reward, first, _, outcomes = games.receive()
                steps += playing & ~first
                returns += reward
                before, history = history, push(history, code(seen), first, task.features.depth)
                if before is not None:
                    still = (still + 1) * (playing & (reward == 0) & (history == before).all(axis=(1, 2)))
                for game in np.flatnonzero(still >= STALLED).tolist():
                    outcomes.setdefault(game, {})
                for game, outcome in outcomes.items():
                    playing[game] = False
                    log.add(int(steps[game]), float(returns[game]), **outcome)
                    advance(len(log), episodes)
                actions = agent.action_values(task.features(history)).argmax(axis=1)
    return log


def summarise_games(log: EpisodeLog) -> dict[str, float]:
    returns = np.array(log.columns["return"])
    summary = {"eval/episodes": len(log), "eval/return": returns.mean(), "eval/return_std": returns.std()}
    if "won" in log.columns:
        summary["eval/success_rate"] = np.mean([bool(won) for won in log.columns["won"]])
    return {key: np.asarray(value).item() for key, value in summary.items()}


def record_clip(agent: Agent, task: FeatureTask, seed: int, max_steps: int) -> list[np.ndarray]:
    """Colour images of the greedy policy's first `max_steps` steps, or of its whole episode if shorter."""
    with task.feature_env() as env:
        features, _ = env.reset(seed=derive_seed(seed, "clip"))
        images = [env.render()]
        for _ in range(max_steps):
            features, _, terminated, truncated, _ = env.step(
                int(agent.action_values(features[None]).argmax())
            )
            images.append(env.render())
            if terminated or truncated:
                break
    return [np.asarray(image) for image in images if image is not None]


def summarise_training(log: EpisodeLog, last: int = 50) -> dict[str, float | None]:
    summary: dict[str, float | None] = {"train/episodes": len(log), "train/env_steps": log.env_steps}
    if len(log):
        summary["train/return"] = float(np.mean(log.columns["return"][-last:]))
    if won := [bool(value) for value in log.columns.get("won", [])]:
        summary["train/success_rate"] = float(np.mean(won[-last:]))
        summary["train/first_win_episode"] = won.index(True) + 1 if any(won) else None
    return summary
