"""How encoders descend their losses."""

from typing import Any

import torch
from torch import nn


def adam(module: nn.Module, lr: float) -> torch.optim.Optimizer:
    return torch.optim.Adam(module.parameters(), lr, betas=(0.9, 0.99), fused=True)


def with_final_decay(optimizer: torch.optim.Optimizer, steps: int) -> Any:
    """For `configure_optimizers`: a constant rate, which falls to zero over the last third of the steps."""
    decay = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, 3 - 3 * step / steps))
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": decay, "interval": "step"}}
