"""An encoder of your own: where the frame differs from its usual look."""

import torch

import srl
from srl.data.datamodule import FrameBatch


class Foreground(srl.Encoder):
    """Learns the mean frame, and pools each frame's difference from it over a coarse grid."""

    background: torch.Tensor

    def __init__(self, spec: srl.ObservationSpec, rows: int = 2, columns: int = 10) -> None:
        super().__init__(spec)
        self.grid = (rows, columns)
        self.n_features = rows * columns
        self.register_buffer("background", torch.zeros(spec.frame_shape))  # buffers and parameters are saved
        self.automatic_optimization = False  # this one needs no gradients

    def schedule(self, n_frames: int) -> srl.Schedule:
        self.n_frames = n_frames
        return srl.Schedule(passes=1, batch_size=256)

    def configure_optimizers(self) -> None:
        return None

    def training_step(self, batch: FrameBatch) -> None:
        self.background += (batch.frames / 255).sum(dim=0) / self.n_frames

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        difference = (frames / 255 - self.background).abs().mean(dim=3)
        return torch.nn.functional.adaptive_avg_pool2d(difference, self.grid).flatten(1)
