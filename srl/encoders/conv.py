"""The convolutional network that objectives, or an agent's loss, train."""

from typing import Any

import numpy as np
import torch
from torch import nn

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import random_frames
from srl.data.frames import Frames
from srl.encoders.objective_encoder import ObjectiveEncoder
from srl.networks.images import Foreground, as_images, random_shift
from srl.networks.layers import BYTES_PER_WEIGHT, MOST_CELLS, ConvTrunk


class ConvEncoder(ObjectiveEncoder):
    """Convolutions over what differs from the background, one normalised hidden layer, and linear features.

    The features start at about unit scale, however few pixels move.
    """

    def __init__(
        self, spec: ObservationSpec, features: int = 64, maps: int = 32, width: int = 128, **training: Any
    ) -> None:
        super().__init__(spec, **training)
        self.n_features = checks.count("encoder.features", features)
        maps, width = checks.count("encoder.maps", maps), checks.count("encoder.width", width, minimum=2)
        checks.fits_in_memory(
            "The network",
            BYTES_PER_WEIGHT * (width * (MOST_CELLS * maps + self.n_features) + 40 * maps**2),
            "Lower encoder.features, encoder.maps or encoder.width.",
        )
        self.foreground = Foreground(spec.frame_shape)
        self.trunk = ConvTrunk(spec.frame_shape, maps)
        self.hidden = nn.Sequential(nn.Linear(self.trunk.n_outputs, width), nn.LayerNorm(width), nn.ReLU())
        self.top = nn.Linear(width, self.n_features)
        nn.init.kaiming_normal_(self.top.weight)

    def prepare(self, frames: Frames) -> None:
        self.foreground.measure(random_frames(frames))

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self.top(self.hidden(self.trunk(self.foreground(frames))))

    def shifted(self, frames: torch.Tensor, most: int) -> torch.Tensor:
        """The background stays where it is. Its moved edges would otherwise drown a small foreground."""
        if not most:
            return frames
        background = self.foreground.background.short()
        return random_shift(frames - background, most).add_(background).clamp_(0, 255).byte()

    def kernels(self) -> np.ndarray:
        return as_images(self.trunk.get_parameter("layers.0.weight"))
