"""Levine et al.'s feature points (2016): convolutions, and a softmax over each map that gives one point."""

import math

import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule, random_frames
from srl.data.frames import Frames
from srl.encoders.base import Encoder
from srl.networks.images import Foreground
from srl.networks.layers import BYTES_PER_WEIGHT
from srl.networks.optimizers import adam

MOST_CELLS_A_SIDE = 24
DILATIONS = 1, 2, 4
COLOUR_SPREAD = 0.1  # of a point's pixels, where white is 1
TINY = 1e-6


def mixture_loss(
    masses: torch.Tensor, offsets: torch.Tensor, spreads: torch.Tensor, priors: torch.Tensor
) -> torch.Tensor:
    """−Σᵢ mᵢ log Σₖ πᵢₖ N(dᵢₖ; 0, Σₖ) / Σᵢ mᵢ, less log 2π, over cells i and points k.

    `masses` are (batch, cells), `offsets` the (batch, points, cells, 2) d from each point, `spreads` the
    (batch, points, 2, 2) covariances, and `priors` the (batch, points, cells) logs of π.
    """
    xx, xy, _, yy = spreads.flatten(2)[..., None].unbind(2)
    (x, y), determinants = offsets.unbind(3), xx * yy - xy.square()
    distances = (yy * x.square() - 2 * xy * x * y + xx * y.square()) / determinants
    costs = -(priors - (distances + determinants.log()) / 2).logsumexp(dim=1)
    return (masses * costs).sum() / masses.sum()


class SpatialSoftmax(Encoder):
    """Each softmax is weighted by how far pixels differ from the background, so points stay on things.

    With no labels, it learns to explain those pixels as one blob of one colour around each point.
    """

    pixel_places: torch.Tensor
    least_spread: torch.Tensor

    def __init__(
        self,
        spec: ObservationSpec,
        points: int = 8,
        maps: int = 32,
        steps: int = 300,
        batch_size: int = 32,
        lr: float = 3e-3,
    ) -> None:
        """Each point gives x and y, from −1 to 1."""
        super().__init__(spec)
        points, maps = checks.count("encoder.points", points), checks.count("encoder.maps", maps)
        self.steps, self.lr = checks.count("encoder.steps", steps), checks.positive("encoder.lr", lr)
        self.batch_size = checks.count("encoder.batch_size", batch_size)
        checks.fits_in_memory(
            "The network",
            BYTES_PER_WEIGHT * (27 * maps**2 + 2 * batch_size * MOST_CELLS_A_SIDE**2 * (maps + 4 * points)),
            "Lower encoder.points, encoder.maps or encoder.batch_size.",
        )
        self.n_features, self.axes = 2 * points, ["x", "y"] * points
        height, width, channels = spec.frame_shape
        self.cell = cell = math.ceil(max(height, width) / MOST_CELLS_A_SIDE)
        self.foreground = Foreground(spec.frame_shape)
        self.first, self.last = nn.Conv2d(channels, maps, cell, cell), nn.Conv2d(maps, points, 1)
        self.middle = nn.ModuleList(nn.Conv2d(maps, maps, 3, padding=d, dilation=d) for d in DILATIONS)
        self.colours = nn.Parameter(torch.zeros(points, channels))
        self.shares = nn.Parameter(torch.zeros(points, 1))
        self._padding = 0, 0, 0, -width % cell, 0, -height % cell
        axes = ((2 * torch.arange(side) + 1) / side - 1 for side in (width, height))
        places = torch.stack(torch.meshgrid(*axes, indexing="xy"), dim=2)
        self.register_buffer("pixel_places", self._by_cell(places[None])[0], persistent=False)
        self.register_buffer(
            "least_spread", (cell / torch.tensor([width, height])).square().diag() / 2, False
        )

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(batch_size=self.batch_size, random_batches=self.steps)

    def prepare(self, frames: Frames) -> None:
        if self.colours.any():  # a refit keeps the background and the colours that its points follow
            return
        self.foreground.measure(sample := random_frames(frames))
        some = sample[: max(1, 2**23 // self.n_pixels)][:32]
        chances = self.foreground(some).square().sum(dim=3).flatten() + TINY
        self.colours.data = some.flatten(0, 2)[chances.multinomial(len(self.colours), True)] / 255

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return adam(self, self.lr)

    def training_step(self, batch: FrameBatch) -> torch.Tensor:
        attention, weights, places = self._attend(batch.frames)
        offsets = places[:, None] - (attention @ places)[:, :, None]
        spreads = (attention[..., None] * offsets).mT @ offsets + self.least_spread
        masses = weights.sum(dim=2)
        colours = (weights[..., None] * self._by_cell(batch.frames)).sum(dim=2) / (255 * masses[..., None])
        unlike = (colours[:, None] - self.colours[:, None]).square().sum(dim=3) / (2 * COLOUR_SPREAD**2)
        return mixture_loss(masses, offsets, spreads, self.shares.log_softmax(dim=0) - unlike)

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        attention, _, places = self._attend(frames)
        return (attention @ places).flatten(1)

    def _attend(self, frames: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """Each point's softmax over cells, the weights of each cell's pixels, and those pixels' centre."""
        images = self.foreground(frames)
        maps = self.first(functional.pad(images, self._padding).permute(0, 3, 1, 2)).relu()
        for layer in self.middle:
            maps = maps + layer(maps).relu()
        weights = self._by_cell(images.square().sum(dim=3, keepdim=True) + TINY)[..., 0]
        masses = weights.sum(dim=2)
        places = torch.einsum("bcp,cpa->bca", weights, self.pixel_places) / masses[..., None]
        return (self.last(maps).flatten(2) + masses.log()[:, None]).softmax(dim=2), weights, places

    def _by_cell(self, images: torch.Tensor) -> torch.Tensor:
        """From (batch, height, width, channels) to (batch, cells, a cell's pixels, channels)."""
        cut = (
            functional.pad(images, self._padding).unflatten(2, (-1, self.cell)).unflatten(1, (-1, self.cell))
        )
        return cut.transpose(2, 3).flatten(3, 4).flatten(1, 2)
