"""All transitions so far, and Q-iteration over them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from srl.agents.fitted_q.forest import Forest
from srl.core.chunks import rows_per_chunk, slices
from srl.data.replay import ReplayBuffer

MOST_SWEEPS = 5000


class Batch(NamedTuple):
    """Transitions with their repeats merged. A pair is a state and an action that was taken in it."""

    inputs: np.ndarray  # (states, features)
    allowed: np.ndarray  # (states, actions)
    states: np.ndarray  # (pairs,)
    actions: np.ndarray
    counts: np.ndarray
    rewards: np.ndarray  # each pair's mean
    successors: sparse.csr_array  # (pairs, states): where each led, by shares, without terminal states

    def targets(self, values: np.ndarray, gamma: float) -> np.ndarray:
        """r + γ V(s′) for each pair."""
        return self.rewards + gamma * (self.successors @ values)

    def best(self, action_values: np.ndarray) -> np.ndarray:
        """V(s) = max Q(s, a) over the allowed actions."""
        return np.where(self.allowed, action_values, -np.inf).T.copy().max(axis=0)


class GrowingBatch(ReplayBuffer):
    def merged(self, read: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]) -> Batch:
        """`read` maps stacks of codes to inputs and allowed actions. Equal ones are the same state."""
        length, n_games = self.ages.shape
        oldest = self.oldest_round
        times, games = np.divmod(np.arange(oldest * n_games, self.rounds * n_games), n_games)
        size = rows_per_chunk(self.depth * self.codes.shape[2])
        chunks = (read(self.stacks(times[rows], games[rows])) for rows in slices(len(times), size))
        inputs, allowed = map(np.concatenate, zip(*chunks, strict=True))
        rows = np.hstack([inputs.view(np.uint8), allowed.view(np.uint8)])
        _, kept, state = np.unique(rows.view(f"V{rows.shape[1]}").ravel(), True, True)

        arrivals = np.flatnonzero((self.ages[times % length, games] > 0) & (times > oldest))
        slots, n_actions = (times[arrivals] % length, games[arrivals]), allowed.shape[1]
        pairs, pair, counts = np.unique(
            state[arrivals - n_games] * n_actions + self.actions[slots], False, True, True
        )
        shares = ~self.terminal[slots] / counts[pair]
        return Batch(
            inputs[kept],
            allowed[kept],
            *np.divmod(pairs, n_actions),
            counts,
            np.bincount(pair, self.rewards[slots]) / counts,
            sparse.csr_array((shares, (pair, state[arrivals])), (len(pairs), len(kept))),
        )


def iterate(
    batch: Batch, forest: Forest, values: np.ndarray, gamma: float, tolerance: float
) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    """Fit Q to r + γ max Q(s′, ·) again and again, from the states' `values`, until it stays.

    A leaf takes the mean target of its transitions, and Q is the mean over trees. Means never widen a
    difference, so each sweep shrinks the error by γ. Returns each node's value, each state's, and metrics.
    """
    leaves, n_nodes = forest.leaves(batch.inputs), len(forest.children)
    n_states, n_actions, trees = leaves.shape
    members = leaves[batch.states, batch.actions].ravel()
    counts = batch.counts.repeat(trees)
    shares = counts / np.bincount(members, counts, n_nodes)[members]
    fit = _with_rows_of(trees, shares, members, n_nodes).T
    predict = _with_rows_of(trees, np.full(leaves.size, 1 / trees), leaves.ravel(), n_nodes)
    enough = tolerance * np.abs(batch.rewards).max()
    for sweeps in range(1, MOST_SWEEPS + 1):  # noqa: B007
        nodes = fit @ batch.targets(values, gamma)
        before, values = values, batch.best((predict @ nodes).reshape(n_states, n_actions))
        if (change := np.abs(values - before).max()) <= enough:
            break
    return nodes, values, {"states": n_states, "sweeps": sweeps, "last_change": float(change)}


def _with_rows_of(length: int, values: np.ndarray, columns: np.ndarray, width: int) -> sparse.csr_array:
    bounds = np.arange(0, len(values) + 1, length, dtype=columns.dtype)
    return sparse.csr_array((values, columns, bounds), (len(bounds) - 1, width))
