"""Statistics over seeds. Each interval has 95% confidence, and is NaN for a single seed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENCE = 0.95
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float = np.nan
    high: float = np.nan


def interquartile_mean(values: ArrayLike, axis: int = -1) -> np.ndarray:
    """The mean of what is left without the lowest and the highest ⌊n/4⌋ values."""
    return stats.trim_mean(values, 0.25, axis=axis)


def bootstrap_iqm(values: ArrayLike) -> Estimate:
    """With a percentile bootstrap interval, which is the same for the same values in any order."""
    sample = np.sort(np.asarray(values, float))
    if len(sample) == 1:
        return Estimate(float(sample[0]))
    interval = stats.bootstrap(
        (sample,),
        interquartile_mean,
        n_resamples=RESAMPLES,
        confidence_level=CONFIDENCE,
        method="percentile",
        rng=0,
    ).confidence_interval
    return Estimate(float(interquartile_mean(sample)), float(interval.low), float(interval.high))


def mean_and_margin(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For (runs, points) values, the mean and the half-width t · s / √n of Student's interval."""
    count, mean = len(runs), runs.mean(axis=0)
    if count == 1:
        return mean, np.full_like(mean, np.nan)
    return mean, stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * runs.std(axis=0, ddof=1) / np.sqrt(count)


def smoothed(rewards: ArrayLike, factor: float) -> np.ndarray:
    """s ← factor · s + (1 − factor) · reward after each episode, from s = 0."""
    return pd.Series(np.append(0.0, rewards)).ewm(alpha=1 - factor, adjust=False).mean().to_numpy()[1:]


def window_means(positions: np.ndarray, values: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The mean of the values in each window (ends[i − 1], ends[i]] of the sorted positions.

    An empty window repeats the one before it. Windows before the first position take the first value.
    """
    seen = np.searchsorted(positions, ends, side="right")
    counts = np.diff(seen, prepend=0)
    totals = np.diff(np.append(0.0, np.cumsum(values))[seen], prepend=0.0)
    means = np.divide(totals, counts, out=np.full(len(ends), values[0], float), where=counts > 0)
    return means[np.maximum.accumulate(np.where(counts > 0, np.arange(len(ends)), 0))]
