"""An autoencoder whose code is the positions of the things that differ from the background."""

import math
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional

from srl.core import checks
from srl.core.observations import ObservationSpec
from srl.data.datamodule import FrameBatch, Schedule
from srl.data.frames import Frames
from srl.encoders.base import Encoder
from srl.encoders.keypoints.blobs import TINY, merge_slots, powers, slot_costs

WINDOW, WIDTH = 5, 48
SLOTS_PER_KEYPOINT = 2  # spare slots while learning, so that no two objects have to share one
EVEN_USE = 3.0
SAMPLE_FRAMES = 1024
PIXELS_PER_BATCH = 4096
NOISE_WIDTHS = 7  # median absolute deviations, or about 4.7 σ


class Foreground(NamedTuple):
    """One row for each pixel that differs from the background."""

    frame: torch.Tensor
    values: torch.Tensor  # x and y in pixels from the frame's centre, then its colour from 0 to 1
    neighbours: torch.Tensor  # how much of its window is foreground, in pixels
    logits: torch.Tensor  # over slots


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
            "Merging the slots", 128 * SAMPLE_FRAMES * n_slots**2, "Lower encoder.keypoints."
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
        self._sample = torch.from_numpy(frames[torch.randperm(len(frames))[:SAMPLE_FRAMES].sort()[0].numpy()])
        self.background.copy_(self._sample.median(dim=0).values)
        deviation = self._distance(self._sample).median(dim=0).values.median()
        self.noise.fill_(min(NOISE_WIDTHS * int(deviation), 127))

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.lr, betas=(0.9, 0.99), fused=True)

    def training_step(self, batch: FrameBatch) -> torch.Tensor | None:
        """The evidence bound: the blobs' cost, less the entropy of the pixels' choices."""
        pixels = self._foreground(batch.frames, PIXELS_PER_BATCH)
        if not len(pixels.frame):
            return None
        weights = 1 / pixels.neighbours[:, None]
        shares = pixels.logits.softmax(dim=1)
        merged = self.current_epoch > 0
        if merged:
            shares = shares.new_zeros(len(shares), self.n_keypoints).index_add(1, self.owners, shares)
        moments = self._moments(pixels, weights * shares, len(batch.frames))
        loss = slot_costs(moments).sum() + (weights * shares * (shares + TINY).log()).sum()
        if not merged:
            # Slots are kept evenly used at first. Otherwise the first big one swallows the small objects.
            usage = moments[..., 0].sum(dim=0)
            loss = loss + EVEN_USE * (usage * (usage / weights.sum() + TINY).log()).sum()
        return loss / weights.sum() + weights.sum().log()

    @torch.no_grad()
    def on_train_epoch_end(self) -> None:
        parts, n_slots = self._sample.to(self.device).split(16), len(self.owners)
        moments = []
        for part in parts:
            pixels = self._foreground(part)
            slots = pixels.logits.argmax(dim=1)
            sums = pixels.values.new_zeros(len(part) * n_slots, 1 + 2 * pixels.values.shape[1])
            sums.index_add_(
                0, pixels.frame * n_slots + slots, powers(pixels.values) / pixels.neighbours[:, None]
            )
            moments.append(sums.view(len(part), n_slots, -1))
        self.owners.copy_(merge_slots(torch.cat(moments), self.n_keypoints))
        sizes = torch.cat([self._sums(part)[..., 0] for part in parts])
        self.usual_size.copy_((sizes.sum(dim=0) / (sizes > 0).sum(dim=0).clamp(min=1)).clamp(min=1))

    def on_train_end(self) -> None:
        del self._sample

    def forward(self, frames: torch.Tensor) -> torch.Tensor:
        """x and y from −1 to 1, and size over the usual size. All are 0 where a keypoint is not seen."""
        sums = self._sums(frames)
        size = sums[..., :1]
        code = torch.cat(
            [sums[..., 1:] / (size.clamp(min=1) * self.half_frame), size / self.usual_size[:, None]], dim=2
        ).flatten(1)
        if not len(self.frequencies):
            return code
        angles = (code[..., None] * self.frequencies).flatten(1)
        return torch.cat([code, angles.sin(), angles.cos()], dim=1)

    def _sums(self, frames: torch.Tensor) -> torch.Tensor:
        """(frames, keypoints, 3): the count of each keypoint's pixels, and the sums of their x and y."""
        pixels = self._foreground(frames)
        rows = pixels.frame * self.n_keypoints + self.owners[pixels.logits.argmax(dim=1)]
        sums = pixels.values.new_zeros(len(frames) * self.n_keypoints, 3)
        sums.index_add_(0, rows, functional.pad(pixels.values[:, :2], (1, 0), value=1))
        return sums.view(len(frames), self.n_keypoints, 3)

    def _moments(self, pixels: Foreground, shares: torch.Tensor, n_frames: int) -> torch.Tensor:
        added = shares[..., None] * powers(pixels.values)[:, None]
        return added.new_zeros(n_frames, *added.shape[1:]).index_add(0, pixels.frame, added)

    def _distance(self, frames: torch.Tensor) -> torch.Tensor:
        gaps = torch.maximum(frames, self.background) - torch.minimum(frames, self.background)
        return gaps.amax(dim=3) if frames.shape[3] > 1 else gaps[..., 0]

    def _foreground(self, frames: torch.Tensor, most: int | None = None) -> Foreground:
        """With `most`, a random share of that many pixels, so that busy frames train as fast as bare ones."""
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
        return Foreground(frame, torch.cat([places, colour], dim=1), window.sum(dim=1), logits)
