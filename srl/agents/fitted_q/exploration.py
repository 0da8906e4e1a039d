"""ε-greedy play that fills the batch."""

import zlib

import numpy as np

from srl.agents.base import best_actions
from srl.agents.fitted_q.options import Options
from srl.envs.play import hold_steps


class Explorer:
    """Ties are broken at random, and an exploring action is held for a log-uniform time.

    An untried action borrows the value of other states, and one that borrows too much draws the greedy
    policy from far around. Where states repeat, `untried_first` soon leaves none.
    """

    def __init__(self, options: Options, n_actions: int, random: np.random.Generator) -> None:
        self.options, self.random = options, random
        self.held = np.zeros((2, options.games), np.int64)  # each game's action, and its steps left
        self.tried = np.zeros((options.replay_size * options.untried_first, n_actions), bool)  # by hash

    def choose(
        self,
        features: np.ndarray,
        values: np.ndarray,
        first: np.ndarray,
        allowed: np.ndarray | None,
        epsilon: float,
    ) -> np.ndarray:
        (held, left), random, options = self.held, self.random, self.options
        draws = random.random(values.shape)
        left[first] = 0
        if allowed is not None:
            values = np.where(allowed, values, -np.inf)
            left *= allowed[np.arange(len(held)), held]
        if options.untried_first:
            rows = [zlib.crc32(row.tobytes()) % len(self.tried) for row in features]
            draws -= self.tried[rows]
        starts = (left == 0) & (random.random(len(left)) < epsilon)
        held[starts] = best_actions(draws, allowed)[starts]
        left[starts] = [hold_steps(options.longest_hold, draw) for draw in random.random(starts.sum())]
        actions = np.where(left > 0, held, best_actions(draws, values == values.max(axis=1, keepdims=True)))
        left -= left > 0
        if options.untried_first:
            self.tried[rows, actions] = True
        return actions
