"""An agent of your own: linear Expected SARSA."""

from typing import Any

import numpy as np

import srl
from srl.agents.base import Budget, Report, Task


class ExpectedSarsa(srl.Agent):
    """w[a] += α (r + γ E[Q(s′, ·)] − Q(s, a)) φ(s), with the expectation under the ε-greedy policy."""

    def __init__(
        self, task: Task, seed: int, lr: float = 0.1, gamma: float = 0.9, epsilon: float = 0.2
    ) -> None:
        super().__init__(task, seed)
        self.lr, self.gamma, self.epsilon = lr, gamma, epsilon
        self.weights = np.zeros((task.n_actions, task.features.size))

    def fit(self, budget: Budget, report: Report, accelerator: str = "auto") -> None:
        with self.task.feature_env() as env:
            while not budget.spent(self.log):
                # Each episode has its own stream, so a resumed run needs no random state.
                random = np.random.default_rng([self.seed, len(self.log)])
                here, _ = env.reset(seed=int(random.integers(2**31)))
                steps, total = 0, 0.0
                while self.log.env_steps < budget.steps:
                    action = random.choice(self.task.n_actions, p=self.policy(here))
                    there, reward, terminated, truncated, info = env.step(action)
                    future = 0 if terminated else self.policy(there) @ self.action_values(there)
                    error = reward + self.gamma * future - self.action_values(here)[action]
                    self.weights[action] += self.lr * error * here
                    here, steps, total = there, steps + 1, total + float(reward)
                    self.log.env_steps += 1
                    if terminated or truncated:
                        self.log.add(steps, total, **info.get("outcome", {}))
                        break
                report({"largest_weight": float(np.abs(self.weights).max())})

    def policy(self, features: np.ndarray) -> np.ndarray:
        values = self.action_values(features)
        best = values == values.max()
        return self.epsilon / len(values) + (1 - self.epsilon) * best / best.sum()

    def action_values(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights.T

    def state_dict(self) -> dict[str, Any]:
        return {"weights": self.weights}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.weights[:] = np.asarray(state["weights"])
