"""The DQN's update."""

import copy
from typing import Any

import numpy as np
import torch

from srl.agents.deep.datamodule import Batch
from srl.agents.deep.module import Learner
from srl.agents.dqn.options import Options
from srl.agents.joint import JointTraining
from srl.agents.losses import action_gaps, masked, taken, td_loss, td_targets
from srl.objectives.momentum import follow


class DQNModule(Learner):
    options: Options

    def __init__(
        self, network: torch.nn.Module, options: Options, joint: JointTraining | None = None
    ) -> None:
        super().__init__(options, joint)
        self.online = network
        self.target = copy.deepcopy(network).requires_grad_(False) if options.target_every else network
        self.average = copy.deepcopy(network).requires_grad_(False) if options.average_over else None
        self.is_double = bool(options.double and options.target_every)

    def trained_weights(self) -> list[torch.nn.Parameter]:
        return list(self.online.parameters())

    def update(self, batch: Batch) -> torch.Tensor:
        options, here, there = self.options, batch.features, batch.next_features
        if self.joint:
            here, there = self.joint.augment(here), self.joint.augment(there)
        with torch.no_grad():
            next_values = self.target(there, self.bfloat16_on)
            preferences = self.online(there, self.bfloat16_on) if self.is_double else next_values
            known = self.target(here, self.bfloat16_on) if options.widen_gaps else None
        return self.learn(batch, self.online(here, self.bfloat16_on), next_values, preferences, known)

    def learn(
        self,
        batch: Any,
        values: torch.Tensor,
        next_values: torch.Tensor,
        preferences: torch.Tensor,
        known: torch.Tensor | None,
    ) -> torch.Tensor:
        """From Q(s, ·), the target's Q(s′, ·), the values that choose a′, and the target's Q(s, ·)."""
        options, values = self.options, taken(values, batch.actions)
        preferences = masked(preferences, batch.next_allowed)
        targets = td_targets(batch.returns, batch.discounts, next_values, preferences)
        if known is not None:
            targets -= options.widen_gaps * action_gaps(masked(known, batch.allowed), batch.actions)
        self.descend(td_loss(values, targets, options.huber, batch.weights))
        if options.target_every and self.updates % options.target_every == 0:
            self.target.load_state_dict(self.online.state_dict())
        return values.detach() - targets

    def action_values(self, features: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            return (self.average or self.online)(torch.from_numpy(features).to(self.device)).cpu().numpy()

    def after_updates(self, errors: torch.Tensor) -> dict[str, float]:
        options = self.options
        if self.average:
            follow(self.average, self.online, min(1, len(errors) / options.average_over))
        return {"loss": td_loss(errors, torch.zeros_like(errors), options.huber).item()}
