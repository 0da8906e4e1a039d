"""Training shared by all autoencoders: optional layer-wise passes, then the whole stack."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule, random_frames
from srl.data.frames import Frames
from srl.encoders.base import Encoder
from srl.networks.images import median_frame
from srl.networks.optimizers import adam

ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "tanh": torch.tanh,
    "sigmoid": torch.sigmoid,
    "relu": torch.relu,
    "leaky_relu": functional.leaky_relu,
}
SHRINK = 3  # from one level of the pyramid to the next


class Stage(nn.Module):
    """One layer and its way back, both without their activation."""

    output_shape: tuple[int, ...]

    def decode(self, code: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class Autoencoder(Encoder):
    """Minimises the squared error of what differs from the background, the frames' median.

    Taking the background away first keeps the loss on the few pixels that move. With `pyramid`, the error
    also counts on coarser and coarser copies of the frame, so that a near miss costs less than a far one
    and a narrow code orders its positions. A loss of 1 is what the background alone would score.
    """

    background: torch.Tensor
    energy: torch.Tensor

    def __init__(
        self,
        spec: ObservationSpec,
        stages: Sequence[Stage],
        activation: str,
        pretrain: bool,
        pyramid: bool,
        steps: int,
        batch_size: int,
        lr: float,
    ) -> None:
        super().__init__(spec)
        self.stages = list(stages)
        self.layers = nn.ModuleList(stages)
        self.n_features = int(np.prod(stages[-1].output_shape))
        self.activate = ACTIVATIONS[checks.choice("encoder.activation", activation, ACTIVATIONS)]
        self.n_layer_passes = len(stages) if checks.flag("encoder.pretrain", pretrain) else 0
        self.steps = checks.count("encoder.steps", steps)
        self.batch_size = checks.count("encoder.batch_size", batch_size)
        self.lr = checks.positive("encoder.lr", lr)
        self.register_buffer("background", torch.zeros(spec.frame_shape))
        coarser = (
            int(math.log(max(spec.frame_shape[:2]) / 2, SHRINK))
            if checks.flag("encoder.pyramid", pyramid)
            else 0
        )
        self.register_buffer("energy", torch.ones(1 + max(coarser, 0)))

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(self.n_layer_passes + 1, self.batch_size, random_batches=self.steps)

    def prepare(self, frames: Frames) -> None:
        sample = random_frames(frames)
        self.background.copy_(median_frame(sample))
        self.energy.copy_(self._energies(self._foreground(sample)).clamp(min=1e-12))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return adam(self, self.lr)

    def training_step(self, batch: FrameBatch) -> torch.Tensor:
        target = self._foreground(batch.frames)
        if self.current_epoch >= self.n_layer_passes:
            return self._frame_loss(self._round_trip(target), target)
        depth = self.current_epoch
        with torch.no_grad():
            target = self._descend(target, depth)
        stage = self.stages[depth]
        decoded = stage.decode(self.activate(stage(target)))
        if depth == 0:
            return self._frame_loss(decoded, target)
        return functional.mse_loss(self.activate(decoded), target) / target.square().mean().clamp(min=1e-12)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        return self._descend(self._foreground(frames), len(self.stages)).flatten(1)

    @torch.no_grad()
    def reconstruct(self, frames: np.ndarray) -> np.ndarray:
        decoded = self._round_trip(self._foreground(torch.tensor(frames, device=self.device)))
        return (
            (255 * decoded.permute(0, 2, 3, 1) + self.background).clamp(0, 255).round().byte().cpu().numpy()
        )

    def _frame_loss(self, decoded: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        return (self._energies(decoded - target) / self.energy).mean()

    def _energies(self, images: torch.Tensor) -> torch.Tensor:
        """The mean square at each level of the pyramid."""
        levels = [images]
        while len(levels) < len(self.energy):
            levels.append(functional.avg_pool2d(levels[-1], SHRINK, ceil_mode=True))
        return torch.stack([level.square().mean() for level in levels])

    def _foreground(self, frames: torch.Tensor) -> torch.Tensor:
        return ((frames - self.background) / 255).permute(0, 3, 1, 2)

    def _descend(self, values: torch.Tensor, depth: int) -> torch.Tensor:
        for stage in self.stages[:depth]:
            values = self.activate(stage(values))
        return values

    def _round_trip(self, foreground: torch.Tensor) -> torch.Tensor:
        values = self._descend(foreground, len(self.stages))
        for stage in self.stages[:0:-1]:
            values = self.activate(stage.decode(values))
        return self.stages[0].decode(values)
