"""What is done to frames before a network sees them."""

import numpy as np
import torch
from torch import nn

from srl.core.observations import FrameShape


def usual_shift(shape: FrameShape) -> int:
    """DrQ's 4 pixels in 84. That is none for a tiny frame, in which a pixel is a whole cell."""
    return round(min(shape[:2]) / 21) if min(shape[:2]) >= 21 else 0


def random_shift(frames: torch.Tensor, most: int) -> torch.Tensor:
    """Move each row of (batch, ..., height, width, channels) by up to `most` pixels, repeating its edges.

    The frames of one row move together, so a stack keeps its motion. It draws from torch's random state.
    """
    if not most:
        return frames
    height, width, _ = frames.shape[-3:]
    for axis in (-3, -2):
        first, last = frames.narrow(axis, 0, 1), frames.narrow(axis, -1, 1)
        frames = torch.cat([*[first] * most, frames, *[last] * most], dim=axis)
    corners = torch.randint(2 * most + 1, (len(frames), 2)).tolist()
    crops = (row[..., y : y + height, x : x + width, :] for row, (y, x) in zip(frames, corners, strict=True))
    return torch.stack(list(crops))


def median_frame(frames: torch.Tensor) -> torch.Tensor:
    """The background: each pixel's median. It is taken on the CPU, as CUDA has no deterministic kernel."""
    return frames.cpu().median(dim=0).values.to(frames.device)


class Foreground(nn.Module):
    """What differs from the frames' median, scaled so that a usual frame has a mean square of 1."""

    background: torch.Tensor
    scale: torch.Tensor

    def __init__(self, shape: FrameShape) -> None:
        super().__init__()
        self.register_buffer("background", torch.zeros(shape))
        self.register_buffer("scale", torch.tensor(255.0))

    def measure(self, frames: torch.Tensor) -> None:
        self.background.copy_(median_frame(frames))
        squares = (frames.to(self.background.device) - self.background).square_().flatten(1).mean(dim=1)
        if squares.any():  # by the median, so that a rare flash of the whole screen does not set it
            self.scale.copy_(squares[squares > 0].median().sqrt())

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return frames.to(torch.float32, copy=True).sub_(self.background).div_(self.scale)

    def frames(self, foreground: torch.Tensor) -> torch.Tensor:
        return (foreground * self.scale + self.background).round_().clamp_(0, 255).byte()


def as_images(weights: torch.Tensor) -> np.ndarray:
    """A layer's (kernels, channels, height, width) weights, with channels last as in frames."""
    return weights.detach().permute(0, 2, 3, 1).cpu().numpy()
