"""Feature scaling, which decides whether a linear learner converges at all."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

SCALINGS = ("unit_norm", "standard", "unit_range", "binary", "table", "none")
SPARSE_SHARE, SPARSE_FROM_WIDTH = 0.1, 256


@dataclass(frozen=True)
class Statistics:
    """Per-feature statistics of an encoder's output on its training frames."""

    mean: np.ndarray
    median: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray
    off_median: np.ndarray  # the share of frames in which the feature leaves its median

    @classmethod
    def of(cls, features: np.ndarray) -> Statistics:
        median = np.quantile(features[:: max(1, len(features) // 256)], 0.5, axis=0, method="lower")
        return cls(
            features.mean(axis=0),
            median,
            features.var(axis=0),
            features.min(axis=0),
            features.max(axis=0),
            (features != median).mean(axis=0),
        )

    @classmethod
    def load(cls, path: Path) -> Statistics:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save(self, path: Path) -> None:
        np.savez(path, **asdict(self))

    def select(self, features: np.ndarray | slice) -> Statistics:
        return Statistics(*(values[features] for values in vars(self).values()))

    @property
    def varying(self) -> np.ndarray:
        """The indices of the features that are not constant."""
        return np.flatnonzero(self.high > self.low)

    @property
    def sparse(self) -> bool:
        """Wide, and mostly at a resting value, as pixels and one-hot features are."""
        return len(self.mean) >= SPARSE_FROM_WIDTH and self.off_median.mean() < SPARSE_SHARE


def offset_and_gain(scaling: str, statistics: Statistics) -> tuple[np.ndarray, np.ndarray]:
    """Scaled features are (features − offset) × gain.

    `unit_norm` and `standard` use one gain for all features, so that the encoder's own weighting stays.
    They centre sparse features on the median, which keeps them sparse, and others on the mean.
    """
    offset, gain = np.zeros_like(statistics.mean), np.ones_like(statistics.mean)
    if scaling == "binary":
        offset = statistics.median
    elif scaling == "unit_range":
        span = statistics.high - statistics.low
        offset, gain = statistics.low, 1 / np.where(span > 0, span, 1)
    elif scaling in ("unit_norm", "standard"):
        offset = statistics.median if statistics.sparse else statistics.mean
        squared_norm = float(np.sum(statistics.variance + (statistics.mean - offset) ** 2))
        # Unit variance over thousands of resting features would make the few active ones huge.
        wanted = 1 if scaling == "unit_norm" else min(len(offset), 64)
        gain = gain * np.sqrt(wanted / (squared_norm or 1))
    return offset.astype(np.float32), gain.astype(np.float32)
