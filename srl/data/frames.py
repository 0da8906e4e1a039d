"""A set of frames with its episode boundaries."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from srl.core.observations import Channel

if TYPE_CHECKING:
    from srl.data.steps import Episodes


def steps_into_episode(first: np.ndarray) -> np.ndarray:
    """For each frame, how many of its episode come before it."""
    rows = np.arange(len(first))
    return rows - np.maximum.accumulate(rows * first)


class Frames(Protocol):
    """uint8 (frames, height, width, channels), read by slice or index array. It may not be in memory."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Any, /) -> np.ndarray: ...


@dataclass(frozen=True)
class DrawnFrames:
    """Frames that are drawn when read, because drawing them is cheaper than storing them."""

    draw: Callable[[np.ndarray], np.ndarray]
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        return self.draw(self.keys[rows])


@dataclass(frozen=True)
class StoredFrames:
    """Frames in a .npy file. It is mapped anew for each read, so that memory use stays flat."""

    path: Path

    def __len__(self) -> int:
        return len(np.load(self.path, mmap_mode="r"))

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        return np.array(np.load(self.path, mmap_mode="r")[rows])


@dataclass(frozen=True)
class FrameSet:
    frames: Frames
    first: np.ndarray  # True where a frame starts an episode
    factors: np.ndarray  # (frames, factors), NaN where undefined
    states: np.ndarray | None = None
    ram: np.ndarray | None = None  # an Atari console's, for probes alone: it is no channel
    actions: np.ndarray | None = None  # these three led to each frame, where an env was played
    rewards: np.ndarray | None = None
    terminated: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.first)

    def channel(self, channel: Channel) -> Frames:
        if channel == "state":
            assert self.states is not None
            return self.states
        return self.frames if channel == "frames" else self.factors

    def episodes(self, channel: Channel = "frames") -> Episodes:
        """What an encoder that reads `channel` may learn from."""
        from srl.data.steps import Episodes  # which loads torch, as reading a recording must not

        return Episodes(self.channel(channel), self.first, self.actions, self.rewards, self.terminated)


@dataclass(frozen=True)
class Split:
    """Frames to fit on, and episodes that only the probes' scores see."""

    train: FrameSet
    test: FrameSet
