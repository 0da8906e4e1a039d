"""Q-networks. Outputs are linear, because a sigmoid could not hold a negative value."""

from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import nn

from srl.core.errors import IncompatibleError
from srl.core.observations import FrameShape, describe_shape

CONVOLUTIONS = ((32, 8, 4), (64, 4, 2), (64, 3, 1))  # maps, kernel, stride: Mnih et al. (2015)
SMALL_CONVOLUTIONS = ((16, 3, 2), (32, 3, 1))
SMALLEST_SIDE = 36  # that the first set fits
OWN_SHARE = 0.3  # of an action's own output, beside those of its parts


class StackedConvolutions(nn.Module):
    """Reads a flat vector as a stack of frames, and returns a flat vector. Extras, at its end, pass by."""

    def __init__(self, frame_shape: FrameShape, n_inputs: int, n_extras: int = 0) -> None:
        super().__init__()
        self.n_pixels = n_inputs - n_extras
        height, width, channels = self.frame_shape = frame_shape
        planes, left_over = divmod(self.n_pixels, height * width * channels)
        if left_over:
            raise IncompatibleError(
                f"Convolutions take whole {describe_shape(frame_shape)} frames. Set features.bias=false."
            )
        large = min(height, width) >= SMALLEST_SIDE
        layers: list[nn.Module] = []
        maps = planes * channels
        for new_maps, kernel, stride in CONVOLUTIONS if large else SMALL_CONVOLUTIONS:
            layers += [
                nn.Conv2d(maps, new_maps, kernel, stride, padding=0 if large else 1),
                nn.ReLU(inplace=True),
            ]
            maps = new_maps
        self.layers = nn.Sequential(*layers)

    def output_size(self, n_inputs: int) -> int:
        return self(torch.zeros(1, n_inputs)).shape[1]

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        pixels, extras = inputs[:, : self.n_pixels], inputs[:, self.n_pixels :]
        # Channels last in memory is the layout that CPU and GPU convolutions are fastest on.
        frames = pixels.view(len(inputs), -1, *self.frame_shape).permute(0, 2, 3, 1, 4).flatten(3)
        maps = self.layers(frames.contiguous().permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(1)
        return torch.hstack([maps, extras]) if extras.shape[1] else maps


def hidden_layers(
    n_inputs: int, width: int, depth: int, layer_norm: bool, front: Any = None
) -> tuple[nn.Sequential, int]:
    """With their output's size. A `front` reads the inputs as frames, and has an `output_size`."""
    layers: list[nn.Module] = []
    if front:
        layers.append(front)
        n_inputs = front.output_size(n_inputs)
    for _ in range(depth):
        layers += [
            nn.Linear(n_inputs, width),
            *([nn.LayerNorm(width)] if layer_norm else []),
            nn.ReLU(inplace=True),
        ]
        n_inputs = width
    return nn.Sequential(*layers), n_inputs


def run_hidden(layers: nn.Module, inputs: torch.Tensor, bfloat16: bool) -> torch.Tensor:
    """What follows stays in float32, because the gaps between actions' values are small."""
    with torch.autocast(inputs.device.type, torch.bfloat16) if bfloat16 else nullcontext():
        return layers(inputs).float()


class QNetwork(nn.Module):
    mix: torch.Tensor

    def __init__(
        self,
        n_inputs: int,
        n_actions: int,
        width: int,
        depth: int,
        layer_norm: bool,
        dueling: bool,
        front: Any = None,
        action_parts: np.ndarray | None = None,
    ) -> None:
        """Actions that share one of the (parts, actions) `action_parts` share an advantage too."""
        super().__init__()
        self.hidden, n_inputs = hidden_layers(n_inputs, width, depth, layer_norm, front)
        mix = torch.eye(n_actions)
        if action_parts is not None:
            mix = torch.vstack([OWN_SHARE * mix, torch.tensor(action_parts, dtype=mix.dtype)])
        if dueling:  # Q = V + A − mean(A), as one matrix product
            mix = torch.vstack([mix - mix.mean(dim=1, keepdim=True), torch.ones(n_actions)])
        self.head = nn.Linear(n_inputs, len(mix))
        self.register_buffer("mix", mix, persistent=False)

    def forward(self, inputs: torch.Tensor, bfloat16: bool = False) -> torch.Tensor:
        outputs = self.head(run_hidden(self.hidden, inputs, bfloat16))
        return outputs @ self.mix if len(self.mix) > self.mix.shape[1] else outputs
