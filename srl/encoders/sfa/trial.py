"""A trial fit on some of the training frames, which tells with no labels whether a network suits them.

Slowness can be won in three useless ways: by learning the frames by heart, by following a score that
seldom changes, and by counting time.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from srl.core.chunks import slices
from srl.core.geometry import Network
from srl.data.frames import Frames, steps_into_episode
from srl.encoders.sfa.hierarchy import Hierarchy
from srl.encoders.sfa.solver import MergingSolver

FITTED_FRAMES = 8000  # unless that is outside these shares of the frames
LEAST_FITTED_SHARE, MOST_FITTED_SHARE = 0.16, 0.75
MOST_FEATURES = 256  # a top layer of many nodes is judged on a sample of its outputs
SLOWEST_SHARE = 0.25  # a network that has latched on to a score shows it most in its slowest features
LEAST_DELTA = 1e-3  # of unit variance: many times less than this is still slow
MOST_DELTA_RATIO, MOST_VARIANCE_RATIO, MOST_CLOCK_SHARE = 100.0, 5.0, 0.5
# Features that rest and then jump are held to a stricter ratio. Steps of moving objects have a kurtosis
# of 10 to 25, and those of a score 80 or more.
JUMPY_KURTOSIS, MOST_JUMPY_DELTA_RATIO = 45.0, 10.0


class Trial(NamedTuple):
    delta_ratio: float  # the slowest features' mean squared step on held-out frames, over that on the fitted
    variance_ratio: float  # the same for all features' mean squared distance from their fitted mean
    step_kurtosis: float  # the slowest features' median, on the fitted frames
    clock_share: float  # of the features' variance, how much the step of the episode explains

    @property
    def passed(self) -> bool:
        jumpy = self.step_kurtosis > JUMPY_KURTOSIS
        return (
            self.delta_ratio <= (MOST_JUMPY_DELTA_RATIO if jumpy else MOST_DELTA_RATIO)
            and self.variance_ratio <= MOST_VARIANCE_RATIO
            and self.clock_share <= MOST_CLOCK_SHARE
        )


def run_trial(
    network: Network, noise: Sequence[float], clip: Sequence[float], frames: Frames, first: np.ndarray
) -> Trial:
    """Fit on the leading frames, and measure on as many that follow. The arguments are `MergingSolver`'s."""
    n_fitted = int(np.clip(FITTED_FRAMES, LEAST_FITTED_SHARE * len(first), MOST_FITTED_SHARE * len(first)))
    first = first[: 2 * n_fitted]
    if first[1:n_fitted].all() or first[n_fitted + 1 :].all():
        return Trial(np.inf, np.inf, 0.0, 0.0)  # a part with no step can show nothing
    solver = MergingSolver(network, noise, clip)
    for _ in noise:
        for rows in slices(n_fitted, network.frames_per_block):
            solver.add(frames[rows], first[rows])
        solver.finish_pass()
    block = min(len(first), network.frames_per_block)
    encode = Hierarchy(network.layers, solver.projections, clip, block, merge=solver.merge)
    columns = np.random.default_rng(0).permutation(network.n_features)[:MOST_FEATURES]
    features = [encode(frames[rows])[:, columns] for rows in slices(len(first), block)]
    return measure(np.vstack(features), first, n_fitted)


def measure(features: np.ndarray, first: np.ndarray, n_fitted: int) -> Trial:
    """The rows from `n_fitted` on are held out."""
    centred = features - features[:n_fitted].mean(axis=0, dtype=np.float64)
    parts = slice(n_fitted), slice(n_fitted, None)
    variance, new_variance = (np.square(centred[rows]).mean(axis=0) for rows in parts)
    squares, new_squares = (np.square(np.diff(centred[rows], axis=0)[~first[rows][1:]]) for rows in parts)
    delta, new_delta = squares.mean(axis=0), new_squares.mean(axis=0)
    varying = np.flatnonzero(variance > 1e-10 * variance.max())
    slowest = varying[np.argsort(delta[varying] / variance[varying])][
        : math.ceil(SLOWEST_SHARE * len(varying))
    ]
    return Trial(
        _ratio(new_delta[slowest].sum(), max(delta[slowest].sum(), LEAST_DELTA * variance[slowest].sum())),
        _ratio(new_variance.sum(), variance.sum()),
        _kurtosis(squares[squares.any(axis=1)][:, slowest]),  # a pause in the video is no jump
        _clock_share(centred, first),
    )


def _kurtosis(squares: np.ndarray) -> float:
    """The median over the columns, from their squared steps."""
    moved = squares[:, squares.any(axis=0)]
    return float(np.median(np.square(moved / moved.mean(axis=0)).mean(axis=0))) if moved.size else 0.0


def _clock_share(centred: np.ndarray, first: np.ndarray) -> float:
    """The correlation between the features of different episodes at the same step."""
    steps = steps_into_episode(first)
    others = np.bincount(steps)[steps] - 1
    totals = np.zeros((steps.max() + 1, centred.shape[1]))
    np.add.at(totals, steps, centred)
    # Each frame is set against the mean of the other episodes. One that has none counts as no evidence.
    expected = (totals[steps] - centred) / np.maximum(others, 1)[:, None]
    return _ratio(np.vdot(centred, expected), np.vdot(centred, centred))


def _ratio(top: float, bottom: float) -> float:
    return float(top / max(bottom, 1e-30))
