"""Fitted Q's settings."""

from dataclasses import dataclass

from srl.agents.deep.epsilon_greedy import EpsilonSchedule
from srl.agents.options import AgentOptions
from srl.core.errors import UserError


@dataclass(frozen=True)
class Options(EpsilonSchedule, AgentOptions):
    """docs/cited/fitted-q.md explains each."""

    gamma: float = 0.98
    trees: int = 10
    candidates: int = 8
    leaf_size: int = 1
    tolerance: float = 1e-4
    stretch: int = 500
    growth: float = 0.15
    replay_size: int = 200_000
    games: int = 8
    epsilon_final: float = 0.1
    epsilon_steps: int = 5000
    longest_hold: int = 1
    untried_first: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.gamma == 1:
            raise UserError("Fitted Q converges only with agent.gamma below 1. Try 0.99.")
        if self.leaf_size > self.replay_size:
            raise UserError(f"agent.leaf_size can be at most agent.replay_size, {self.replay_size:,}.")

    def next_fit(self, env_steps: int) -> float:
        """Stretches grow with the batch, so that all fits together cost a few times the last."""
        return env_steps + max(self.stretch, self.growth * min(env_steps, self.replay_size))
