"""Feeds frames to Lightning. Batches hold no ground truth, so no learned encoder can see it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule

from srl.core.errors import IncompatibleError
from srl.data.frames import Frames

PRELOAD_BYTES = 64_000_000


class FrameBatch(NamedTuple):
    frames: torch.Tensor  # uint8 (batch, height, width, channels)
    first: torch.Tensor  # True where a frame does not follow the one before it, even across batches


@dataclass(frozen=True)
class Schedule:
    """How an encoder reads its frames. Each pass is one Lightning epoch."""

    passes: int = 1
    batch_size: int = 1024
    random_batches: int | None = None  # a pass is this many random batches; if None, all frames in order
    pairs: bool = False  # a random batch is `batch_size` pairs: rows 2i and 2i + 1 are consecutive frames


def random_frames(frames: Frames, count: int) -> torch.Tensor:
    """Up to `count` different frames, by torch's random state."""
    return torch.from_numpy(frames[torch.randperm(len(frames))[:count].numpy()])


class FrameBatches:
    def __init__(self, frames: Frames, first: np.ndarray, schedule: Schedule, seed: int) -> None:
        revisited = schedule.random_batches is not None
        self.frames = frames[:] if revisited and len(frames) * frames[:1].nbytes <= PRELOAD_BYTES else frames
        self.first, self.schedule = first, schedule
        self.random = np.random.default_rng(seed)
        self.followers = 1 + np.flatnonzero(~first[1:])
        if schedule.pairs and not len(self.followers):
            raise IncompatibleError(
                "This encoder learns from consecutive frames, and no episode has two. Use a lower data.every."
            )

    def __len__(self) -> int:
        return self.schedule.random_batches or -(-len(self.first) // self.schedule.batch_size)

    def __iter__(self) -> Iterator[FrameBatch]:
        size = min(self.schedule.batch_size, len(self.first))
        for index in range(len(self)):
            rows: slice | np.ndarray = slice(index * size, (index + 1) * size)
            first = self.first[rows]
            if self.schedule.pairs:
                later = self.random.choice(self.followers, min(size, len(self.followers)), replace=False)
                rows, first = (later[:, None] + [-1, 0]).ravel(), np.tile([True, False], len(later))
            elif self.schedule.random_batches:
                rows, first = self.random.choice(len(self.first), size, replace=False), np.ones(size, bool)
            yield FrameBatch(torch.from_numpy(self.frames[rows]), torch.from_numpy(first))


class FrameDataModule(LightningDataModule):
    def __init__(self, frames: Frames, first: np.ndarray, schedule: Schedule, seed: int = 0) -> None:
        super().__init__()
        self.batches = FrameBatches(frames, first, schedule, seed)

    def train_dataloader(self) -> FrameBatches:
        return self.batches
