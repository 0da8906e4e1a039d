"""An agent's networks and their update, as a Lightning module. It knows nothing of envs."""

from typing import Any

import torch
from lightning import LightningModule

from srl.agents.deep.datamodule import Block
from srl.agents.deep.options import ReplayOptions
from srl.agents.joint import JointTraining
from srl.core.errors import DivergedError
from srl.data.trainer import has_fast_bfloat16

LARGEST_LOSS = 1e12


class Learner(LightningModule):
    """A subclass gives `update`. AdamW trains every weight that requires a gradient."""

    def __init__(self, options: ReplayOptions, joint: JointTraining | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.options, self.joint = options, joint
        self.updates = 0
        self.bfloat16_on = False
        self.adam_state: dict[str, Any] | None = None
        self.metrics: dict[str, float] = {}

    def trained_weights(self) -> list[torch.nn.Parameter]:
        return [weights for weights in self.parameters() if weights.requires_grad]

    def configure_optimizers(self) -> torch.optim.Optimizer:
        groups: list[dict[str, Any]] = [{"params": self.trained_weights(), "lr": self.options.lr}]
        groups = self.joint.split(*groups) if self.joint else groups
        self._rates = [group["lr"] for group in groups]
        self.adam = torch.optim.AdamW(groups, eps=1e-5, weight_decay=self.options.weight_decay, fused=True)
        if self.adam_state:
            self.adam.load_state_dict(self.adam_state)
        return self.adam

    def on_train_start(self) -> None:
        self.bfloat16_on = self.options.bfloat16 and has_fast_bfloat16(self.device)

    def training_step(self, block: Block) -> dict[str, torch.Tensor]:
        share = 1 - (1 - self.options.lr_final) * block.progress
        for group, rate in zip(self.adam.param_groups, self._rates, strict=True):
            group["lr"] = share * rate
        self.metrics["lr"] = share * self.options.lr
        if not (errors := [self.update(batch) for batch in block.batches]):
            return {}
        with torch.no_grad():
            self.metrics |= self.after_updates(stacked := torch.stack(errors))
        if not self.metrics["loss"] < LARGEST_LOSS:
            rates = "agent.lr or joint.lr" if self.joint else f"agent.lr (now {self.options.lr:g})"
            raise DivergedError(f"The network diverged. Lower {rates}.")
        if self.joint:
            self.metrics |= self.joint.metrics()
        return {"errors": stacked}

    def update(self, batch: Any) -> torch.Tensor:
        """Compute a loss and `descend` it. Returns each transition's error before that."""
        raise NotImplementedError

    def descend(self, loss: torch.Tensor) -> None:
        """Straight to torch: Lightning's wrappers would add a fifth to a small update."""
        self.adam.zero_grad()
        (loss + self.joint.loss() if self.joint else loss).backward()
        self.adam.step()
        self.updates += 1

    def after_updates(self, errors: torch.Tensor) -> dict[str, float]:
        """The metrics of a block, `loss` among them."""
        return {"loss": errors.square().mean().item()}
