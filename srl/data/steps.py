"""Experience: what was seen, done and paid. It never holds the truth, so nothing that learns can see it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch

from srl.core.errors import IncompatibleError
from srl.data.frames import Frames, steps_into_episode


class Steps(NamedTuple):
    """Tensors shaped (batch, time, ...), or (batch, ...) for an encoder that asks for no window.

    A step's action and reward are those that led to its frame. Both are 0 where `first` is true.
    """

    frames: torch.Tensor  # uint8 (..., height, width, channels)
    actions: torch.Tensor  # int64 indices, or float32 (..., n_actions) from −1 to 1
    rewards: torch.Tensor
    first: torch.Tensor  # True where a frame does not follow the one before it
    terminated: torch.Tensor

    def each(self, change: Callable[[torch.Tensor], torch.Tensor]) -> Steps:
        return Steps(*map(change, self))


class Experience(Protocol):
    """Random play, a saved agent's play, a recording, or replay."""

    def sample(self, batch: int, length: int, random: np.random.Generator) -> Steps:
        """Up to `batch` windows of `length` consecutive steps, each within one episode."""


def no_windows(length: int) -> IncompatibleError:
    return IncompatibleError(
        f"This encoder learns from {length} consecutive frames, and no episode has that many. "
        "Use a lower data.every, or a higher data.episode_steps."
    )


@dataclass(frozen=True, eq=False)
class Episodes:
    """Experience laid end to end. Where there are no actions or rewards, it gives zeros for them."""

    frames: Frames
    first: np.ndarray
    actions: np.ndarray | None = None
    rewards: np.ndarray | None = None
    terminated: np.ndarray | None = None
    _ends: dict[int, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.first)

    def take(self, rows: np.ndarray | slice) -> Steps:
        """By a slice, or by an index array whose shape the result takes."""
        first = self.first[rows]
        frames = self.frames[rows if isinstance(rows, slice) else rows.ravel()]
        continuous = self.actions is not None and self.actions.ndim > 1
        columns = (
            (self.actions, np.float32 if continuous else np.int64),
            (self.rewards, np.float32),
            (self.terminated, bool),
        )
        actions, rewards, terminated = (
            np.zeros(first.shape, kind) if column is None else column[rows].astype(kind)
            for column, kind in columns
        )
        parts = frames.reshape(*first.shape, *frames.shape[1:]), actions, rewards, first, terminated
        return Steps(*map(torch.from_numpy, parts))

    def sample(self, batch: int, length: int, random: np.random.Generator) -> Steps:
        """No window is drawn twice."""
        ends = self._window_ends(length)
        chosen = ends[random.choice(len(ends), min(batch, len(ends)), replace=False)]
        return self.take(chosen[:, None] + np.arange(1 - length, 1))

    def _window_ends(self, length: int) -> np.ndarray:
        if length not in self._ends:
            self._ends[length] = np.flatnonzero(steps_into_episode(self.first) >= length - 1)
        if not len(self._ends[length]):
            raise no_windows(length)
        return self._ends[length]
