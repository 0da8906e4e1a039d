"""ε-greedy play, for the neural agents that choose by action values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from srl.agents.base import Task, best_actions
from srl.agents.deep.agent import DeepAgent
from srl.envs.play import hold_steps


@dataclass(frozen=True)
class EpsilonSchedule:
    """ε, the share of steps that explore, falls linearly over env steps."""

    epsilon_start: float = 1.0
    epsilon_final: float = 0.01
    epsilon_steps: int = 50_000
    longest_hold: int = 1  # of an exploring action while ε is 1; it shrinks with ε

    def epsilon(self, env_steps: int) -> float:
        return float(np.interp(env_steps, [0, self.epsilon_steps], [self.epsilon_start, self.epsilon_final]))


class EpsilonGreedyAgent(DeepAgent):
    """A subclass gives `action_values`, and options that are also an `EpsilonSchedule`."""

    options: Any

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._held = np.zeros((2, self.n_games), np.int64)  # each game's exploring action, and its steps left

    def act(
        self,
        features: np.ndarray,
        memory: Any,
        first: np.ndarray,
        explore: bool,
        allowed: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        if not explore:
            return self.act_greedily(features, memory, first, explore, allowed)
        return self.epsilon_greedy(lambda: self.training_values(features), len(features), allowed), memory

    def training_values(self, features: np.ndarray) -> np.ndarray:
        return self.action_values(features)

    def epsilon_greedy(
        self, values: Callable[[], np.ndarray], n_games: int, allowed: np.ndarray | None
    ) -> np.ndarray:
        """The values are asked for only if some game needs them."""
        epsilon = self.options.epsilon(self.log.env_steps)
        actions, draws = self.random.integers(self.task.n_actions, size=n_games), self.random.random(n_games)
        greedy = draws >= epsilon
        if allowed is not None:
            actions = best_actions(self.random.random(allowed.shape), allowed)
        if self.options.longest_hold > 1:
            actions, greedy = self._hold(actions, draws, epsilon, allowed)
        return np.where(greedy, best_actions(values(), allowed), actions) if greedy.any() else actions

    def _hold(
        self, actions: np.ndarray, draws: np.ndarray, epsilon: float, allowed: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Holds have log-uniform lengths, and start just so often that they fill a share ε of the steps."""
        held, left = self._held
        if allowed is not None:
            left *= allowed[np.arange(len(held)), held]
        longest = max(1, round(self.options.longest_hold * epsilon))
        mean_length = longest + 1 - math.lgamma(longest + 2) / math.log(longest + 1)
        starts = (left == 0) & (draws < epsilon / (epsilon + (1 - epsilon) * mean_length))
        if starts.any():
            held[starts] = actions[starts]
            left[starts] = [hold_steps(longest, draw) for draw in self.random.random(starts.sum())]
        greedy = left == 0
        left -= ~greedy
        return held.copy(), greedy

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | ({"held": self._held} if self.options.longest_hold > 1 else {})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        if "held" in state:
            self._held[:] = np.asarray(state["held"])

    def metrics(self) -> dict[str, float]:
        return super().metrics() | {"epsilon": self.options.epsilon(self.log.env_steps)}
