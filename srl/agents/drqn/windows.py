"""Windows of consecutive transitions from replay, each with the frames that an LSTM needs to value them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from srl.agents.base import Task
from srl.agents.deep.datamodule import ReplayDataModule
from srl.agents.dqn.options import Options
from srl.core.errors import UserError
from srl.data.replay import ReplayBuffer

NO_ACTION = -1


@dataclass(frozen=True)
class RecurrentOptions(Options):
    may_be_zero = (*Options.may_be_zero, "burn_in")

    window: int = 10  # transitions
    burn_in: int = 10  # frames before a window, which only fill the memory

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.priority:
            raise UserError("agent=drqn draws its windows uniformly. Use agent.priority=0, or agent=dqn.")
        if self.replay_size < (least := self.games * self.n_frames):
            raise UserError(
                f"agent.replay_size must be at least {least:,}, to hold a window for each parallel env."
            )

    @property
    def n_frames(self) -> int:
        return self.burn_in + self.window + self.n_step

    @property
    def n_windows(self) -> int:
        return -(-self.batch_size // self.window)


class Windows(NamedTuple):
    """Frames are (windows, time, ...). The rest has a row for each transition, a window after another."""

    features: torch.Tensor
    last_actions: torch.Tensor  # that led to the frames, or NO_ACTION
    here: torch.Tensor  # a transition's frame, among the flattened frames
    there: torch.Tensor  # and the frame whose value ends its return
    actions: torch.Tensor
    returns: torch.Tensor
    discounts: torch.Tensor
    weights: torch.Tensor  # 0 for padding, with a mean of 1
    allowed: torch.Tensor | None
    next_allowed: torch.Tensor | None


def draw_starts(
    replay: ReplayBuffer, count: int, window: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Times and games. Episodes are cut into windows from their starts, so no transition is favoured."""
    (length, n_games), found = replay.ages.shape, np.empty(0, np.int64)
    while len(found) < count:
        drawn = random.integers(replay.oldest_round * n_games, (replay.rounds - 1) * n_games, count * window)
        ages, next_ages = (replay.ages.take((drawn + ahead) % (length * n_games)) for ahead in (0, n_games))
        found = np.append(found, drawn[(ages % window == 0) & (next_ages > 0)])
    return np.divmod(found[:count], n_games)


def windows_at(
    replay: ReplayBuffer, task: Task, starts: np.ndarray, games: np.ndarray, window: int, burn_in: int
) -> Windows:
    """No window leaves its episode. One that is cut short repeats its last transition, with no weight."""
    length, starts, games = len(replay.ages), starts[:, None], games[:, None]
    later = starts + np.arange(1, window + 1)
    real = np.logical_and.accumulate(
        (later < replay.rounds) & (replay.ages[later % length, games] > 0), axis=1
    )
    times = starts + real.cumsum(axis=1) - 1
    actions, returns, discounts, steps = replay.returns(times.ravel(), games.repeat(window))
    next_times = times + steps.reshape(times.shape)
    begins = np.maximum(
        starts - np.minimum(replay.ages[starts % length, games], burn_in), replay.oldest_round
    )
    n_frames = (next_times - begins).max() + 1
    frames = np.minimum(begins + np.arange(n_frames), next_times[:, -1:])
    codes, slots = replay.stacks(frames.ravel(), games.repeat(n_frames)), (frames % length, games)
    rows = n_frames * np.arange(len(starts))[:, None] - begins
    here, there, allowed = (rows + times).ravel(), (rows + next_times).ravel(), task.allowed(codes)
    parts = (
        task.features(codes).reshape(*frames.shape, -1),
        np.where(replay.ages[slots] > 0, replay.actions[slots], NO_ACTION),
        *(here, there, actions, returns, discounts, (real / real.mean()).astype(np.float32).ravel()),
        *((None, None) if allowed is None else (allowed[here], allowed[there])),
    )
    return Windows._make(None if part is None else torch.from_numpy(part) for part in parts)


class WindowDataModule(ReplayDataModule):
    options: RecurrentOptions

    def draw(self, updates: int) -> list[Windows]:
        options = self.options
        starts = draw_starts(self.buffer, updates * options.n_windows, options.window, self.random)
        return [
            windows_at(self.buffer, self.task, times, games, options.window, options.burn_in)
            for times, games in zip(*(np.split(part, updates) for part in starts), strict=True)
        ]
