"""Experience replay that stores each frame's code once, and builds windows and returns when sampled."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import DTypeLike

from srl.data.frames import DrawnFrames
from srl.data.steps import Episodes, Steps, no_windows
from srl.envs.games import Round

LEAST_ERROR = 0.01  # so that no transition is starved
BIAS_CORRECTION = 0.5
SPARE_DRAWS = 8  # for each window, because some cross an episode's start


class Transitions(NamedTuple):
    codes: np.ndarray  # (batch, depth, code), newest first
    actions: np.ndarray
    returns: np.ndarray  # r₁ + γ r₂ + … over n steps, or to the episode's end if that is sooner
    discounts: np.ndarray  # γⁿ for the value of `next_codes`, or 0 after a terminal state
    next_codes: np.ndarray
    weights: np.ndarray  # of each one's loss, to undo part of the bias of prioritised sampling
    slots: np.ndarray  # for `ReplayBuffer.prioritise`


class ReplayBuffer:
    """A ring of rounds with a column for each game.

    A slot holds a frame, its age within its episode, and the action and reward that led to it. An age of 0
    means that nothing led to it, so no transition, stack or return reaches across that point.
    """

    def __init__(
        self,
        capacity: int,
        n_games: int,
        code_size: int,
        code_type: np.dtype,
        depth: int = 1,
        n_step: int = 1,
        gamma: float = 1.0,
        priority: float = 0.0,
        clip_rewards: bool = False,
        action_type: DTypeLike = np.int64,
        episodic_life: bool = False,
    ) -> None:
        """A transition is drawn in proportion to its last error, at most 1, to the power `priority`.
        With `episodic_life`, a lost life is terminal, though the episode goes on."""
        self.episodic_life = episodic_life
        self.depth, self.n_step, self.gamma, self.priority = depth, n_step, gamma, priority
        self._capacity, self._action_type, self.clip_rewards = capacity, action_type, clip_rewards
        self.horizon = n_step  # the steps in a return for now, which an agent may lower
        self.stored = ["codes", "ages", "actions", "rewards", "terminal", *(["chances"] if priority else [])]
        shape = (-(-capacity // n_games) + depth + n_step, n_games)
        self.codes = np.zeros((*shape, code_size), code_type)
        self.ages = np.zeros(shape, np.int32)
        self.actions = np.zeros(shape, action_type)
        self.rewards = np.zeros(shape, np.float32)
        self.terminal = np.zeros(shape, bool)
        self.chances = np.ones(shape, np.float32)  # of keeping a uniform draw that starts from this slot
        self.rounds = 0

    def twin(self, code_size: int, code_type: np.dtype) -> ReplayBuffer:
        """An empty buffer for other codes, whose slots match these if it is given the same rounds."""
        sizes = self._capacity, self.ages.shape[1], code_size
        return ReplayBuffer(*sizes, code_type, self.depth, self.n_step, action_type=self._action_type)

    @property
    def oldest_round(self) -> int:
        """The first round whose stack of codes is still whole."""
        return max(0, self.rounds - len(self.ages) + self.depth - 1)

    def add(self, codes: np.ndarray, played: Round) -> None:
        row = self.rounds % len(self.ages)
        self.ages[row] = np.where(played.first, 0, self.ages[row - 1] + 1)
        self.codes[row], self.actions[row] = codes, played.actions
        self.terminal[row] = played.terminated | (self.episodic_life & played.lost_life)
        self.rewards[row] = played.rewards.clip(-1, 1) if self.clip_rewards else played.rewards
        self.chances[row] = 1
        self.rounds += 1

    def newest(self) -> tuple[np.ndarray, np.ndarray]:
        """Each game's current stack of codes, and whether that starts an episode."""
        games, time = np.arange(self.ages.shape[1]), self.rounds - 1
        return self.stacks(np.full(len(games), time), games), self.ages[time % len(self.ages)] == 0

    def sample(self, batch: int, length: int, random: np.random.Generator) -> Steps:
        """Windows within episodes, with codes as their frames. Fewer than `batch` if windows are rare."""
        size, n_games = self.ages.shape
        earliest = max(0, self.rounds - size) + length - 1
        if earliest >= self.rounds:
            raise no_windows(length)
        drawn = random.integers(earliest * n_games, self.rounds * n_games, SPARE_DRAWS * batch)
        ends, games = np.divmod(drawn, n_games)
        if not len(kept := np.flatnonzero(self.ages[ends % size, games] >= length - 1)[:batch]):
            raise no_windows(length)
        slots = (ends[kept, None] + np.arange(1 - length, 1)) % size, games[kept, None]
        return Steps(*map(torch.from_numpy, (self.codes[slots], *self._columns(slots))))

    def episodes(self, count: int) -> Episodes:
        """About the newest `count` steps, a game after another. Codes are read from here when asked for."""
        size, n_games = self.ages.shape
        times = np.arange(max(0, self.rounds - min(size, max(2, count // n_games))), self.rounds)
        slots = np.tile(times % size, n_games), np.arange(n_games).repeat(len(times))
        actions, rewards, first, terminated = self._columns(slots)
        first[:: len(times)] = True
        actions[first], rewards[first] = 0, 0
        codes = DrawnFrames(lambda some: self.codes[some[:, 0], some[:, 1]], np.column_stack(slots))
        return Episodes(codes, first, actions, rewards, terminated)

    def transitions(self, count: int, random: np.random.Generator) -> Transitions:
        """The newest transitions have shorter returns, as their future is unknown."""
        length, n_games = self.ages.shape
        oldest = self.oldest_round
        times, games = np.empty(count, np.int64), np.empty(count, np.int64)
        wanted = np.arange(count)
        while len(wanted):
            times[wanted], games[wanted] = np.divmod(
                random.integers(oldest * n_games, (self.rounds - 1) * n_games, len(wanted)), n_games
            )
            rejected = self.ages[(times[wanted] + 1) % length, games[wanted]] == 0
            if self.priority:  # rejection needs no tree, and takes no longer in a larger buffer
                rejected |= random.random(len(wanted)) >= self.chances[times[wanted] % length, games[wanted]]
            wanted = wanted[rejected]
        starts = times % length * n_games + games
        weights = self.chances.take(starts) ** -BIAS_CORRECTION
        actions, returns, discounts, steps = self.returns(times, games)
        here, there = self.stacks(times, games), self.stacks(times + steps, games)
        return Transitions(here, actions, returns, discounts, there, weights / weights.mean(), starts)

    def returns(self, times: np.ndarray, games: np.ndarray) -> tuple[np.ndarray, ...]:
        """From each slot: the action taken, its return, the discount after that, and the steps it spans."""
        length = len(self.ages)
        later = times[:, None] + np.arange(1, self.horizon + 1)
        slots = later % length, games[:, None]
        follows = (later < self.rounds) & (self.ages[slots] > 0)
        follows[:, 1:] &= ~self.terminal[slots][:, :-1]
        reached = np.logical_and.accumulate(follows, axis=1)
        steps = reached.sum(axis=1)
        returns = (self.rewards[slots] * reached) @ self.gamma ** np.arange(self.horizon)
        discounts = self.gamma**steps * ~self.terminal[(times + steps) % length, games]
        actions = self.actions[(times + 1) % length, games]
        return actions, returns.astype(np.float32), discounts.astype(np.float32), steps

    def prioritise(self, slots: np.ndarray, errors: np.ndarray) -> None:
        self.chances.put(slots, np.minimum(np.abs(errors) + LEAST_ERROR, 1) ** self.priority)

    def state_dict(self) -> dict[str, Any]:
        return {"rounds": self.rounds} | {name: getattr(self, name)[: self.rounds] for name in self.stored}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rounds = state["rounds"]
        for name in self.stored:
            getattr(self, name)[: self.rounds] = np.asarray(state[name])

    def _columns(self, slots: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, ...]:
        """Actions, rewards, first and terminated."""
        first, actions = self.ages[slots] == 0, self.actions[slots]
        actions[first] = 0
        return actions, self.rewards[slots], first, self.terminal[slots]

    def stacks(self, times: np.ndarray, games: np.ndarray) -> np.ndarray:
        back = np.minimum(np.arange(self.depth), self.ages[times % len(self.ages), games][:, None])
        return self.codes[(times[:, None] - back) % len(self.ages), games[:, None]]
