"""Spatiotemporal DeepInfomax: Anand et al. (2019), Unsupervised State Representation Learning in Atari."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule, random_frames
from srl.data.frames import Frames
from srl.data.trainer import has_fast_bfloat16
from srl.encoders.base import Encoder
from srl.networks.images import as_images, median_frame
from srl.networks.losses import info_nce
from srl.networks.optimizers import with_final_decay

Layer = tuple[int, int, int]  # maps, kernel, stride
# By the least side that they suit. The first two are the authors', for whole and for shrunken screens.
NETWORKS: dict[int, Sequence[Layer]] = {
    128: ((32, 8, 4), (64, 4, 2), (128, 4, 2), (64, 3, 1)),
    48: ((32, 8, 4), (64, 4, 2), (32, 3, 1)),
    0: ((32, 4, 2), (64, 2, 1), (32, 2, 1)),
}
LOCAL_DEPTH = 3  # the layer whose cells are the local features
MAX_GRADIENT_NORM = 1.0
PIXELS_AT_ONCE = 250_000  # the first layer's maps are many times the frames' size
SHADES_PER_UNIT = 64  # few pixels leave the background, so they are made to count for more


def _tiled(side: int, layers: Sequence[Layer]) -> tuple[int, int]:
    """The least side from `side` up of which the layers leave no pixel out, and their output's side."""
    field, step = 1, 1
    for _, kernel, stride in layers:
        field, step = field + (kernel - 1) * step, step * stride
    moves = max(0, math.ceil((side - field) / step))
    return field + moves * step, moves + 1


class StDim(Encoder):
    """Learns to tell the frame before from other frames, at every cell of a convolutional layer.

    The global-local loss asks that of the features, and the local-local loss of the same cell. As each cell
    counts alike, a large object that is easy to follow cannot stand in for a small one.
    """

    needs_ordered_frames = True
    background: torch.Tensor

    def __init__(
        self,
        spec: ObservationSpec,
        features: int = 256,
        steps: int = 4000,
        batch_size: int = 64,
        lr: float = 1e-3,
        bfloat16: bool = True,
    ) -> None:
        super().__init__(spec)
        self.n_features = checks.count("encoder.features", features)
        self.steps = checks.count("encoder.steps", steps)
        self.batch_size = checks.count("encoder.batch_size", batch_size, minimum=2)
        self.lr = checks.positive("encoder.lr", lr)
        self.bfloat16_wanted = checks.flag("encoder.bfloat16", bfloat16)
        height, width, maps = spec.frame_shape
        layers = next(layers for side, layers in NETWORKS.items() if min(height, width) >= side)
        (full_height, rows), (full_width, columns) = _tiled(height, layers), _tiled(width, layers)
        self.padding = (0, 0, 0, full_width - width, 0, full_height - height)
        blocks = []
        for new_maps, kernel, stride in layers:
            blocks.append(nn.Sequential(nn.Conv2d(maps, new_maps, kernel, stride), nn.ReLU(inplace=True)))
            maps = new_maps
        n_inputs, local_maps = rows * columns * maps, layers[LOCAL_DEPTH - 1][0]
        checks.fits_in_memory("ST-DIM", 16 * n_inputs * self.n_features, "Lower encoder.features.")
        self.lower, self.upper = nn.Sequential(*blocks[:LOCAL_DEPTH]), nn.Sequential(*blocks[LOCAL_DEPTH:])
        self.top = nn.Linear(n_inputs, self.n_features)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear):
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.get_parameter("bias"))
        self.from_global = nn.Linear(self.n_features, local_maps)
        self.from_local = nn.Linear(local_maps, local_maps)
        self.register_buffer("background", torch.zeros(spec.frame_shape))
        self.to(memory_format=torch.channels_last)

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(batch_size=self.batch_size, random_batches=self.steps, pairs=True)

    def prepare(self, frames: Frames) -> None:
        self.background.copy_(median_frame(random_frames(frames)))

    def configure_optimizers(self) -> Any:
        optimizer = torch.optim.Adam(self.parameters(), self.lr, eps=1e-5, fused=True)
        return with_final_decay(optimizer, self.steps)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        # One frame in which the whole screen changes colour would otherwise undo much of the training.
        nn.utils.clip_grad_norm_(self.parameters(), MAX_GRADIENT_NORM)

    def training_step(self, batch: FrameBatch) -> torch.Tensor:
        halved = self.bfloat16_wanted and has_fast_bfloat16(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            before, after = self._local(batch.frames).unflatten(0, (-1, 2)).unbind(1)
            cells_before, cells_after = (maps.flatten(2).permute(2, 0, 1) for maps in (before, after))
            global_local = info_nce(self.from_global(self._global(after)), cells_before)
            local_local = info_nce(self.from_local(cells_after), cells_before)
        self.log_dict({"global_local": global_local, "local_local": local_local})
        return global_local + local_local

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        parts = frames.split(max(1, PIXELS_AT_ONCE // self.n_pixels))
        return torch.cat([self._global(self._local(part)) for part in parts])

    def kernels(self) -> np.ndarray:
        return as_images(self.lower.get_parameter("0.0.weight"))

    def _local(self, frames: torch.Tensor) -> torch.Tensor:
        foreground = frames.to(torch.float32, copy=True).sub_(self.background).div_(SHADES_PER_UNIT)
        return self.lower(functional.pad(foreground, self.padding).permute(0, 3, 1, 2))

    def _global(self, local: torch.Tensor) -> torch.Tensor:
        return self.top(self.upper(local).permute(0, 2, 3, 1).flatten(1))
