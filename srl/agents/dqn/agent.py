"""Puts the DQN's parts together as an agent."""

from typing import Any

import numpy as np
import torch

from srl.agents.base import Task
from srl.agents.deep.epsilon_greedy import EpsilonGreedyAgent
from srl.agents.dqn.module import DQNModule
from srl.agents.dqn.networks import QNetwork, StackedConvolutions
from srl.agents.dqn.options import Options
from srl.agents.joint import JointTraining
from srl.core.errors import IncompatibleError
from srl.networks.sets import SetNetwork


class DQN(EpsilonGreedyAgent):
    options_type = Options
    module_type = DQNModule
    trains_encoders = takes_sets = True
    options: Options
    module: DQNModule

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        front = self._stacked_convolutions() if self.options.convolutions else task.front
        joint = JointTraining(front, task, self.replay, self.data.random) if front else None
        if task.set_shape:
            front = SetNetwork(*task.set_shape, self.options.set_width)
        self.action_parts = task.action_parts if self.options.factored_actions else None
        self.module = self.module_type(self.build_network(front), self.options, joint)

    def build_network(self, front: Any) -> torch.nn.Module:
        task, options = self.task, self.options
        sizes = task.features.size, task.n_actions, options.width, options.depth
        return QNetwork(*sizes, options.layer_norm, options.dueling, front, self.action_parts)

    def action_values(self, features: np.ndarray) -> np.ndarray:
        return self.module.action_values(features)

    def _stacked_convolutions(self) -> StackedConvolutions:
        task = self.task
        if task.image_shape is None or task.front:
            raise IncompatibleError(
                "agent=dqn_cnn learns from the frames themselves. Use encoder=pixels, or agent=dqn."
            )
        return StackedConvolutions(task.image_shape, task.features.size, task.n_extras)
