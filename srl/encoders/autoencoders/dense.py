"""Fully connected autoencoders."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from srl.core import checks
from srl.core.errors import UserError
from srl.core.observations import ObservationSpec
from srl.encoders.autoencoders.base import Autoencoder, Stage
from srl.networks.images import as_images


class DenseStage(Stage):
    def __init__(self, input_shape: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.input_shape, self.output_shape = input_shape, (width,)
        checks.fits_in_memory("A layer", 32 * math.prod(input_shape) * width, "Lower encoder.widths.")
        self.down = nn.Linear(math.prod(input_shape), width)
        self.up = nn.Linear(width, math.prod(input_shape))
        # Most pixels never leave the background, and should not start out as noise.
        nn.init.zeros_(self.up.bias)
        self.up.weight.data.copy_(self.down.weight.T)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return self.down(values.flatten(1))

    def decode(self, code: torch.Tensor) -> torch.Tensor:
        return self.up(code).view(-1, *self.input_shape)


class DenseAutoencoder(Autoencoder):
    def __init__(
        self,
        spec: ObservationSpec,
        widths: Sequence[int] = (64,),
        activation: str = "tanh",
        pretrain: bool = False,
        pyramid: bool = False,
        steps: int = 1000,
        batch_size: int = 64,
        lr: float = 0.003,
    ) -> None:
        """`widths` runs from the frame to the middle layer. `steps` is per pass."""
        if not isinstance(widths, list | tuple) or not widths:
            raise UserError(f"encoder.widths must be a list such as [64,8], not {widths!r}.")
        height, width, channels = spec.frame_shape
        shape: tuple[int, ...] = (channels, height, width)
        stages = []
        for units in widths:
            stages.append(DenseStage(shape, checks.count("Each of encoder.widths", units)))
            shape = stages[-1].output_shape
        super().__init__(spec, stages, activation, pretrain, pyramid, steps, batch_size, lr)

    def kernels(self) -> np.ndarray:
        first = self.stages[0]
        assert isinstance(first, DenseStage)
        return as_images(first.down.weight.view(-1, *first.input_shape))
