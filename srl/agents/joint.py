"""What an agent's update adds when its network starts with an encoder of frames."""

from collections import defaultdict
from typing import Any

import numpy as np
import torch
from torch import nn

from srl.agents.base import Task
from srl.core.errors import IncompatibleError
from srl.data.replay import ReplayBuffer
from srl.data.steps import Steps
from srl.data.trainer import seed_torch
from srl.networks.images import random_shift, usual_shift


class JointTraining:
    """Random shifts of the agent's frames, and the encoder's own losses on windows from replay."""

    def __init__(
        self, front: nn.Module, task: Task, replay: ReplayBuffer, random: np.random.Generator
    ) -> None:
        assert task.image_shape
        self.options, self.replay, self.random = task.joint, replay, random
        self.encoder: Any = getattr(front, "encoder", None)
        self._shape, self._n_values = task.image_shape, task.features.size - task.n_extras
        self._shift = usual_shift(self._shape) if task.joint.shift is None else task.joint.shift
        self._logged: dict[str, list[torch.Tensor]] = defaultdict(list)

    def split(self, group: dict[str, Any]) -> list[dict[str, Any]]:
        """The optimiser's one group of weights as two, so that the encoder has a rate of its own."""
        if self.encoder is None:
            return [group]
        own = set(self.encoder.parameters())
        return [
            group | {"params": [weights for weights in group["params"] if weights not in own]},
            {"params": [weights for weights in group["params"] if weights in own], "lr": self.options.lr},
        ]

    def augment(self, features: torch.Tensor) -> torch.Tensor:
        """All frames of a stack move alike."""
        if not self._shift:
            return features
        self._seed_torch()
        stacks = features[:, : self._n_values].unflatten(1, (-1, *self._shape))
        if self.encoder is None:
            moved = random_shift(stacks, self._shift)
        else:
            moved = self.encoder.shifted(stacks.byte(), self._shift)
        return torch.hstack([moved.flatten(1), features[:, self._n_values :]])

    def loss(self) -> torch.Tensor | float:
        if self.encoder is None or not self.options.own_loss:
            return 0.0
        self._seed_torch()
        try:
            losses = self.encoder.online_losses(self, self.random)
        except IncompatibleError:  # no episode is long enough yet
            return 0.0
        for name, value in losses.items():
            self._logged[name].append(torch.as_tensor(value).detach())
        return self.options.own_loss * losses.get("loss", 0.0)

    def metrics(self) -> dict[str, float]:
        """Means since the last call."""
        logged, self._logged = self._logged, defaultdict(list)
        return {f"encoder/{name}": torch.stack(values).mean().item() for name, values in logged.items()}

    def sample(self, batch: int, length: int, random: np.random.Generator) -> Steps:
        steps = self.replay.sample(batch, length, random)
        return steps._replace(frames=steps.frames[..., : self.encoder.n_pixels].unflatten(2, self._shape))

    def _seed_torch(self) -> None:
        """From a generator that the checkpoint holds, so that a resumed run draws the same on any device."""
        seed_torch(int(self.random.integers(2**31)), None if self.encoder is None else self.encoder.device)
