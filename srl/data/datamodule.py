"""Feeds experience to Lightning. Batches hold no ground truth, so no learned encoder can see it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from lightning import LightningDataModule

from srl.core import checks
from srl.data.frames import Frames
from srl.data.steps import Episodes, Experience, Steps

PRELOAD_BYTES = 64_000_000

FrameBatch = Steps  # shaped (batch, ...). `first` is true where a frame does not follow the row before it


@dataclass(frozen=True)
class Schedule:
    """How an encoder reads its experience. Each pass is one Lightning epoch."""

    passes: int = 1
    batch_size: int = 1024
    random_batches: int | None = None  # a pass is this many random batches; if None, all frames in order
    pairs: bool = False  # a random batch is `batch_size` pairs: rows 2i and 2i + 1 are consecutive frames
    window: int | None = (
        None  # a random batch is shaped (batch, window, ...): consecutive steps of an episode
    )

    def __post_init__(self) -> None:
        if self.window is not None:
            checks.count("A window", self.window)

    @property
    def length(self) -> int:
        """How many consecutive steps are drawn together."""
        return self.window or 1 + self.pairs

    @property
    def in_order(self) -> bool:
        return self.random_batches is None and not self.window and not self.pairs

    def batches_per_pass(self, n_frames: int) -> int:
        return -(-n_frames // self.batch_size) if self.random_batches is None else self.random_batches


def random_frames(frames: Frames, count: int = 512) -> torch.Tensor:
    """Up to `count` different frames, by torch's random state."""
    return torch.from_numpy(frames[torch.randperm(len(frames))[:count].numpy()])


def draw(experience: Experience, schedule: Schedule, random: np.random.Generator) -> Steps:
    """One random batch in the schedule's form. Pairs stand in for frames in order, and keep their motion."""
    if schedule.in_order:
        schedule = replace(schedule, batch_size=max(1, schedule.batch_size // 2), pairs=True)
    steps = experience.sample(schedule.batch_size, schedule.length, random)
    if schedule.window:
        return steps
    first = torch.zeros_like(steps.first)
    first[:, 0] = True
    return steps._replace(first=first).each(lambda column: column.flatten(0, 1))


class FrameBatches:
    def __init__(self, episodes: Episodes, schedule: Schedule, seed: int) -> None:
        frames = episodes.frames
        if not schedule.in_order and len(frames) * frames[:1].nbytes <= PRELOAD_BYTES:
            episodes = replace(episodes, frames=frames[:])
        self.episodes, self.schedule = episodes, schedule
        self.random = np.random.default_rng(seed)

    def __len__(self) -> int:
        return self.schedule.batches_per_pass(len(self.episodes))

    def __iter__(self) -> Iterator[Steps]:
        size = self.schedule.batch_size
        for index in range(len(self)):
            if self.schedule.in_order:
                yield self.episodes.take(slice(index * size, (index + 1) * size))
            else:
                yield draw(self.episodes, self.schedule, self.random)


class FrameDataModule(LightningDataModule):
    def __init__(self, episodes: Episodes, schedule: Schedule, seed: int = 0) -> None:
        super().__init__()
        self.batches = FrameBatches(episodes, schedule, seed)

    def train_dataloader(self) -> FrameBatches:
        return self.batches
