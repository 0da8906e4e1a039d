"""An autoencoder whose code is the positions of the things that differ from the background."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.images import NOISE_WIDTHS
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule, random_frames
from srl.data.frames import Frames
from srl.encoders.base import Encoder
from srl.encoders.keypoints.blobs import TINY, merge_slots, powers, slot_costs
from srl.networks.images import median_frame
from srl.networks.optimizers import adam

WINDOW, WIDTH = 5, 48
SLOTS_PER_KEYPOINT = 2  # spare slots while learning, so that no two objects have to share one
EVEN_USE = 3.0  # the weight of the slots' entropy in the first pass
SAMPLE_FRAMES = 1024
PIXELS_PER_BATCH = 4096  # of foreground
PIXELS_AT_ONCE = 250_000  # each takes about 1 kB if it is foreground


class Foreground(NamedTuple):
    """One row for each pixel that differs from the background."""

    frame: torch.Tensor
    values: torch.Tensor  # x and y in pixels from the frame's centre, then its colour from 0 to 1
    weights: torch.Tensor  # one over the number of foreground pixels in its window
    logits: torch.Tensor  # over slots


def _one_and_place(pixels: Foreground) -> torch.Tensor:
    return functional.pad(pixels.values[:, :2], (1, 0), value=1)


class Keypoints(Encoder):
    """A small network gives each foreground pixel to a slot, and a keypoint is the centre of its pixels.

    It learns by how cheaply one blob for each slot describes the foreground. A pixel's weight is one over its
    foreground neighbours, so a ball of two pixels matters about as much as a bat.
    """

    background: torch.Tensor
    noise: torch.Tensor
    owners: torch.Tensor
    usual_size: torch.Tensor
    half_frame: torch.Tensor
    offsets: torch.Tensor
    frequencies: torch.Tensor

    def __init__(
        self,
        spec: ObservationSpec,
        keypoints: int = 16,
        octaves: int = 0,
        steps: int = 400,
        lr: float = 0.005,
    ) -> None:
        """Each keypoint gives x, y and size, and the sine and cosine of each at `octaves` frequencies."""
        super().__init__(spec)
        self.n_keypoints = checks.count("encoder.keypoints", keypoints)
        self.steps, self.lr = checks.count("encoder.steps", steps), checks.positive("encoder.lr", lr)
        octaves = checks.count("encoder.octaves", octaves, minimum=0)
        self.n_features = 3 * self.n_keypoints * (1 + 2 * octaves)
        self.axes = ["x", "y", None] * self.n_keypoints
        height, width, channels = spec.frame_shape
        n_slots = SLOTS_PER_KEYPOINT * self.n_keypoints
        checks.fits_in_memory(
            "Merging the slots", 160 * SAMPLE_FRAMES * n_slots**2, "Lower encoder.keypoints."
        )
        self.look = nn.Linear(WINDOW**2 + 2 * channels, WIDTH)
        self.columns, self.rows = nn.Embedding(width, WIDTH), nn.Embedding(height, WIDTH)
        self.choose = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, n_slots))
        for table in (self.columns, self.rows):
            # Smooth to begin with, so that neighbouring pixels start in the same slot.
            places = torch.linspace(0, 1, table.num_embeddings)[:, None]
            table.weight.data = torch.sin(8 * places * torch.randn(WIDTH) + math.tau * torch.rand(WIDTH))
        self.register_buffer("background", torch.zeros(spec.frame_shape, dtype=torch.uint8))
        self.register_buffer("noise", torch.zeros((), dtype=torch.uint8))
        self.register_buffer("owners", torch.arange(n_slots) // SLOTS_PER_KEYPOINT)
        self.register_buffer("usual_size", torch.ones(self.n_keypoints))
        near = torch.arange(WINDOW)
        constants = {
            "half_frame": torch.tensor([width, height]) / 2,
            "offsets": (near[:, None] * (width + WINDOW - 1) + near).flatten(),
            "frequencies": math.pi * 2.0 ** torch.arange(octaves),
        }
        for name, constant in constants.items():
            self.register_buffer(name, constant, persistent=False)

    def schedule(self, n_frames: int) -> Schedule:
        return Schedule(passes=2, batch_size=64, random_batches=self.steps)

    def prepare(self, frames: Frames) -> None:
        self._sample = random_frames(frames, SAMPLE_FRAMES)
        self.background.copy_(median_frame(self._sample))
        deviation = self._distance(self._sample).median(dim=0).values.median()
        self.noise.fill_(min(NOISE_WIDTHS * int(deviation), 127))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return adam(self, self.lr)

    def training_step(self, batch: FrameBatch) -> torch.Tensor | None:
        """The evidence bound: the blobs' cost, less the entropy of the pixels' choices."""
        pixels = self._foreground(batch.frames, PIXELS_PER_BATCH)
        if not len(pixels.frame):
            return None
        shares = pixels.logits.softmax(dim=1)
        merged = self.current_epoch > 0
        if merged:
            shares = shares.new_zeros(len(shares), self.n_keypoints).index_add(1, self.owners, shares)
        added = shares[..., None] * (pixels.weights * powers(pixels.values))[:, None]
        moments = added.new_zeros(len(batch.frames), *added.shape[1:]).index_add(0, pixels.frame, added)
        loss = slot_costs(moments).sum() + (pixels.weights * shares * (shares + TINY).log()).sum()
        total = pixels.weights.sum()
        if not merged:
            # Slots are kept evenly used at first. Otherwise the first big one swallows the small objects.
            usage = moments[..., 0].sum(dim=0)
            loss = loss + EVEN_USE * (usage * (usage / total + TINY).log()).sum()
        return loss / total + total.log()

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        sample, slots = self._sample.to(self.device), torch.arange(len(self.owners), device=self.device)
        moments = self._add_up(
            sample, slots, len(slots), lambda pixels: pixels.weights * powers(pixels.values)
        )
        self.owners.copy_(merge_slots(moments, self.n_keypoints))
        sizes = self._add_up(sample, self.owners, self.n_keypoints, _one_and_place)[..., 0]
        self.usual_size.copy_((sizes.sum(dim=0) / (sizes > 0).sum(dim=0).clamp(min=1)).clamp(min=1))

    def on_train_end(self) -> None:
        del self._sample

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """x and y from −1 to 1, and size over the usual size. All are 0 where a keypoint is not seen."""
        size, places = self._add_up(frames, self.owners, self.n_keypoints, _one_and_place).split(
            [1, 2], dim=2
        )
        centres = places / (size.clamp(min=1) * self.half_frame)
        code = torch.cat([centres, size / self.usual_size[:, None]], dim=2).flatten(1)
        if not len(self.frequencies):
            return code
        angles = (code[..., None] * self.frequencies).flatten(1)
        return torch.cat([code, angles.sin(), angles.cos()], dim=1)

    def _add_up(
        self,
        frames: torch.Tensor,
        groups: torch.Tensor,
        n_groups: int,
        measure: Callable[[Foreground], torch.Tensor],
    ) -> torch.Tensor:
        """(frames, groups, measures): sums over the pixels whose likeliest slot is in each group."""
        sums = []
        for part in frames.split(max(1, PIXELS_AT_ONCE // self.n_pixels)):
            pixels = self._foreground(part)
            rows, added = pixels.frame * n_groups + groups[pixels.logits.argmax(dim=1)], measure(pixels)
            sums.append(added.new_zeros(len(part) * n_groups, added.shape[1]).index_add_(0, rows, added))
        return torch.cat(sums).unflatten(0, (len(frames), n_groups))

    def _distance(self, frames: torch.Tensor) -> torch.Tensor:
        gaps = torch.maximum(frames, self.background) - torch.minimum(frames, self.background)
        return gaps.amax(dim=3) if frames.shape[3] > 1 else gaps[..., 0]

    def _foreground(self, frames: torch.Tensor, most: int | None = None) -> Foreground:
        """With `most`, only the frames that it takes to reach that many pixels, to bound a step's time."""
        mask = self._distance(frames) > self.noise
        found = mask.nonzero()
        if most and len(found) > most:
            found = found[: int((found[:, 0] <= found[most, 0]).sum())]
        frame, y, x = found.T
        padded = functional.pad(mask, [WINDOW // 2] * 4)
        corner = (frame * padded.shape[1] + y) * padded.shape[2] + x
        window = padded.flatten()[corner[:, None] + self.offsets].float()
        colour = frames[frame, y, x] / 255
        seen = torch.cat([window - 0.5, 8 * colour - 4, 8 * (colour - self.background[y, x] / 255)], dim=1)
        logits = self.choose(self.look(seen) + self.columns(x) + self.rows(y))
        places = torch.stack([x, y], dim=1) + 0.5 - self.half_frame
        return Foreground(
            frame, torch.cat([places, colour], dim=1), 1 / window.sum(dim=1, keepdim=True), logits
        )
