"""Feeds Lightning with minibatches from replay, while the games that fill it are played."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning import LightningDataModule

from srl.agents.acting import Training
from srl.agents.base import Task
from srl.agents.deep.options import ReplayOptions
from srl.data.replay import ReplayBuffer

VALUES_PER_BLOCK = 1_000_000
MOST_ROUNDS_PER_BLOCK = 32


class Batch(NamedTuple):
    features: torch.Tensor
    actions: torch.Tensor
    returns: torch.Tensor
    discounts: torch.Tensor
    next_features: torch.Tensor
    weights: torch.Tensor | None = None  # under prioritised replay
    allowed: torch.Tensor | None = None  # (batch, actions), under an action mask
    next_allowed: torch.Tensor | None = None


class Block(NamedTuple):
    """One Lightning batch is many minibatches, because Lightning's cost per batch dwarfs a small update."""

    batches: Iterator[Any]  # drawing from it plays the block's rounds
    progress: float  # the share of the budget that was spent at its start


class ReplayDataModule(LightningDataModule):
    def __init__(
        self, buffer: ReplayBuffer, task: Task, training: Training, options: ReplayOptions, seed: int
    ) -> None:
        super().__init__()
        self.buffer, self.task, self.training, self.options = buffer, task, training, options
        self.random = np.random.default_rng(seed)
        self._updates_per_round = options.games / options.steps_per_update
        values_per_round = self._updates_per_round * options.batch_size * task.features.size
        self._rounds = int(np.clip(VALUES_PER_BLOCK // values_per_round, 1, MOST_ROUNDS_PER_BLOCK))
        self._slots = np.empty(0, np.int64)

    def train_dataloader(self) -> _Blocks:
        return _Blocks(self)

    def transfer_batch_to_device(self, batch: Block, device: torch.device, dataloader_idx: int) -> Block:
        if device.type == "cpu":
            return batch
        moved = (
            one._make(None if part is None else part.to(device) for part in one) for one in batch.batches
        )
        return batch._replace(batches=moved)

    def next_block(self) -> Block:
        progress = self.training.budget.used(self.training.agent.log)
        self.buffer.horizon = self.options.horizon(progress)
        return Block(self._play(self._sample()), progress)

    def prioritise(self, errors: torch.Tensor) -> None:
        """By the errors of the last block's transitions, in their order."""
        if self.options.priority:
            self.buffer.prioritise(self._slots[: errors.numel()], errors.cpu().numpy().ravel())

    def state_dict(self) -> dict[str, Any]:
        return {"buffer": self.buffer.state_dict(), "random": self.random.bit_generator.state}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.buffer.load_state_dict(state_dict["buffer"])
        self.random.bit_generator.state = state_dict["random"]

    def _play(self, batches: list[Any]) -> Iterator[Any]:
        """Each round's share of the batches comes while its games step, which may be in another process."""
        training, rounds = self.training, self._rounds
        for index in range(rounds):
            training.begin_round()
            yield from batches[index * len(batches) // rounds : (index + 1) * len(batches) // rounds]
            training.finish_round()
            if training.budget.spent(training.agent.log):
                return

    def _sample(self) -> list[Any]:
        """Empty until learning starts."""
        options, now = self.options, self.buffer.rounds
        updates = math.floor((now + self._rounds) * self._updates_per_round)
        updates -= math.floor(now * self._updates_per_round)
        if not updates or self.training.agent.log.env_steps < max(options.learning_starts, 1):
            return []
        return self.draw(updates)

    def draw(self, updates: int) -> list[Any]:
        """A named tuple of tensors for each update. Drawing all at once spreads NumPy's cost per call."""
        options, task = self.options, self.task
        drawn = self.buffer.transitions(updates * options.batch_size, self.random)
        self._slots = drawn.slots
        columns = (
            *(task.features(drawn.codes), drawn.actions, drawn.returns, drawn.discounts),
            *(task.features(drawn.next_codes), drawn.weights if options.priority else None),
            *(task.allowed(drawn.codes), task.allowed(drawn.next_codes)),
        )
        split = (
            [None] * updates if part is None else torch.from_numpy(part).chunk(updates) for part in columns
        )
        return [Batch(*parts) for parts in zip(*split, strict=True)]


class _Blocks:
    def __init__(self, data: ReplayDataModule) -> None:
        self.data = data

    def __len__(self) -> int:
        return sys.maxsize  # Lightning would sample a block early from an iterable of no length

    def __iter__(self) -> Iterator[Block]:
        while True:
            yield self.data.next_block()
