"""Many games of one env, stepped together."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from srl.core.observations import Channel
from srl.core.seeds import derive_seed
from srl.envs.base import FrameEnv, read_observation

EnvFactory = Callable[[], FrameEnv]


class Ending(NamedTuple):
    """An episode that has ended, by the rules or by the clock."""

    game: int
    steps: int
    total_reward: float
    outcome: dict[str, Any]


class Round(NamedTuple):
    """One step of every game. After a game's last frame, its next step ignores the action and resets."""

    seen: np.ndarray
    actions: np.ndarray
    rewards: np.ndarray
    first: np.ndarray  # this frame starts an episode, so no transition led to it
    terminated: np.ndarray
    endings: list[Ending]
    lost_life: np.ndarray | bool = False


class Games:
    """Gymnasium's vector envs merge every `info`, and take about twice as long on a board."""

    def __init__(self, make_env: EnvFactory, count: int, seed: int, channel: Channel, start: int = 0) -> None:
        """These are the games numbered from `start`."""
        self.envs = [make_env() for _ in range(count)]
        self.count, self.channel, self._start = count, channel, start
        self.seeds: list[int | None] = [derive_seed(seed, "game", start + game) for game in range(count)]
        self.options: list[dict[str, Any] | None] = [None] * count  # for each game's resets
        self.over = [True] * count
        self.steps, self.returns = [0] * count, [0.0] * count  # of the episodes in progress
        self.latest: list[Any] = [None] * count  # each game's frame and info, the truth included
        self.resting: set[int] = set()  # games that a round leaves as they are
        self._actions = np.zeros(count, np.int64)

    def send(self, actions: np.ndarray) -> None:
        """Start a round. The caller may do other work until it calls `receive`."""
        self._actions = actions

    def receive(self) -> Round:
        first, (terminated, lost_life) = np.array(self.over), np.zeros((2, len(self.envs)), bool)
        seen, endings, rewards = [], [], np.zeros(len(self.envs))
        actions = self._actions.tolist() if self._actions.ndim == 1 else self._actions
        for game, action in enumerate(actions):
            env = self.envs[game]
            if game in self.resting:
                frame, info = self.latest[game]
            elif self.over[game]:
                frame, info = env.reset(seed=self.seeds[game], options=self.options[game])
                self.seeds[game], self.over[game], self.steps[game], self.returns[game] = None, False, 0, 0.0
            else:
                frame, reward, ended, truncated, info = env.step(action)
                rewards[game], lost_life[game] = reward, info.get("lost_life", False)
                self.steps[game] += 1
                self.returns[game] += float(reward)
                if ended or truncated:
                    self.over[game], terminated[game] = True, ended
                    totals = self.steps[game], self.returns[game], info.get("outcome", {})
                    endings.append(Ending(self._start + game, *totals))
            self.latest[game] = frame, info
            seen.append(read_observation(env, self.channel, frame, info))
        return Round(np.array(seen), self._actions, rewards, first, terminated, endings, lost_life)

    def state_dict(self) -> dict[str, Any]:
        """`games` is None if the env cannot be restored, in which case games in progress start again."""
        envs = [env.snapshot() for env in self.envs]
        whole = len(envs) == self.count and None not in envs
        games = {"envs": envs, "over": list(self.over), "seeds": list(self.seeds)} if whole else None
        return {"steps": np.array(self.steps), "returns": np.array(self.returns), "games": games}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if games := state["games"]:
            self.steps, self.returns = state["steps"].tolist(), state["returns"].tolist()
            self.over, self.seeds = list(games["over"]), list(games["seeds"])
            for env, snapshot in zip(self.envs, games["envs"], strict=True):
                env.restore(snapshot)

    def close(self) -> None:
        for env in self.envs:
            env.close()
