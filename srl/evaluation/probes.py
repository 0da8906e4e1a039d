"""What features hold: linear probes of the true factors, slowness, rank and distinctness."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from srl.data.frames import FrameSet
from srl.encoders.base import Encoder

PROBE_MODELS = ("ridge", "linear")
MAX_ROWS, MAX_VALUES = 20_000, 40_000_000
MIN_PROBE_ROWS = 5
RUN_LENGTH = 8  # a sample keeps runs of consecutive frames, so that slowness can be measured


@dataclass(frozen=True)
class Sample:
    """Features of a bounded number of frames, spread over a whole set."""

    rows: np.ndarray
    features: np.ndarray
    factors: np.ndarray
    follows: np.ndarray  # True where a row is the next frame of the same episode as the row before

    @classmethod
    def of(cls, encoder: Encoder, frames: FrameSet) -> "Sample":
        limit = max(2 * RUN_LENGTH, min(MAX_ROWS, MAX_VALUES // encoder.n_features))
        rows = np.arange(len(frames))
        if len(rows) > limit:
            starts = np.linspace(0, len(rows) - RUN_LENGTH, limit // RUN_LENGTH).astype(int)
            rows = (starts[:, None] + np.arange(RUN_LENGTH)).ravel()
        inputs = frames.channel(encoder.reads)
        chunks = np.array_split(rows, 1 + len(rows) * encoder.n_pixels // 16_000_000)
        features = np.vstack([encoder.encode(inputs[chunk]) for chunk in chunks if len(chunk)])
        follows = (np.diff(rows, prepend=-2) == 1) & ~frames.first[rows]
        return cls(rows, features, frames.factors[rows], follows)


@dataclass(frozen=True)
class Probe:
    r2: float
    true: np.ndarray
    predicted: np.ndarray


def probe_factors(
    train: Sample, test: Sample, names: Sequence[str], model: str = "ridge"
) -> dict[str, Probe]:
    """Fit on the training frames and score on held-out episodes, skipping frames where a factor is undefined.

    A factor that is nearly always undefined, or constant in the held-out episodes, has no R² and is left out.
    """
    from sklearn.linear_model import LinearRegression, Ridge
    from sklearn.metrics import r2_score

    resting = np.median(train.features[:: max(1, len(train.rows) // 64)], axis=0)
    inputs, held_out = (sample.features - resting for sample in (train, test))
    if np.count_nonzero(inputs) < 0.05 * inputs.size:
        inputs, held_out = sparse.csr_array(inputs), sparse.csr_array(held_out)
    inputs, held_out = inputs.astype(np.float64), held_out.astype(np.float64)
    # Too weak to cost accuracy, but it keeps directions that barely vary from getting huge weights.
    penalty = 1e-6 * len(train.rows) * float(train.features.var(axis=0).mean()) + 1e-12
    probes = {}
    for column, name in enumerate(names):
        known, scored = (np.flatnonzero(np.isfinite(sample.factors[:, column])) for sample in (train, test))
        true = test.factors[scored, column].astype(np.float64)
        if min(len(known), len(scored)) >= MIN_PROBE_ROWS and np.ptp(true) > 0:
            regression = Ridge(penalty) if model == "ridge" else LinearRegression()
            predicted = regression.fit(inputs[known], train.factors[known, column]).predict(held_out[scored])
            probes[name] = Probe(float(r2_score(true, predicted)), true, predicted)
    return probes


def slowness(sample: Sample) -> np.ndarray:
    """Δ = ⟨(y(t+1) − y(t))²⟩ / var(y) for each feature that varies. Lower is slower; white noise has 2."""
    variance = sample.features.var(axis=0)
    later = np.flatnonzero(sample.follows)
    if not len(later):
        return np.empty(0)
    change = np.square(sample.features[later] - sample.features[later - 1]).mean(axis=0)
    varies = variance > 1e-10 * variance.max()
    return change[varies] / variance[varies]


def effective_rank(features: np.ndarray) -> float:
    """exp of the entropy of the centred features' normalised singular values."""
    if min(features.shape) > 1000:
        features = features[np.linspace(0, len(features) - 1, 1000).astype(int)]
    centred = features - features.mean(axis=0, dtype=np.float64)
    gram = centred.T @ centred if centred.shape[0] > centred.shape[1] else centred @ centred.T
    singular = np.sqrt(np.linalg.eigvalsh(gram).clip(min=0))
    if not singular.any():
        return 0.0
    shares = singular[singular > 1e-6 * singular.max()] / singular.sum()
    return float(np.exp(-(shares * np.log(shares)).sum()))


def distinct_share(sample: Sample, states: np.ndarray) -> float:
    """The share of states whose features lie apart from every other state's, by 0.1% of their spread.

    An autoencoder can reach a low loss and still lose a small agent. This shows it.
    """
    from sklearn.metrics import pairwise_distances

    _, rows = np.unique(states[sample.rows], return_index=True)
    features = sample.features[rows[:: 1 + len(rows) // 1000]].astype(np.float64)
    distances = pairwise_distances(features)
    np.fill_diagonal(distances, np.inf)
    return float(np.mean(distances.min(axis=1) > 1e-3 * np.sqrt(features.var(axis=0).sum())))
