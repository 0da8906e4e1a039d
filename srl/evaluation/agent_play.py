"""An agent as a source of frames."""

from typing import Any

from srl.agents.acting import AgentPolicy
from srl.agents.base import Agent, Task
from srl.core import checks
from srl.core.seeds import derive_seed
from srl.data.sources import RandomPlay
from srl.envs.base import FrameEnv
from srl.envs.games import Games
from srl.envs.play import Perturbed, Policy, RandomPolicy


class AgentPlay(RandomPlay):
    """Its greedy policy, with enough random actions that episodes differ."""

    def __init__(self, agent: Agent, epsilon: float = 0.1, **options: Any) -> None:
        super().__init__(**options)
        self.task: Task | None = None  # of the env that is played, if that is not the agent's own
        self.agent, self.epsilon = agent, checks.fraction("data.epsilon", epsilon)

    def player(self, env: FrameEnv, seed: int) -> tuple[Games, Policy]:
        greedy = AgentPolicy(self.agent, 1, task=self.task)
        games = Games(lambda: env, 1, seed, greedy.task.channel)
        chance = RandomPolicy(games, derive_seed(seed, "actions"))
        return games, Perturbed(greedy, chance, self.epsilon)
