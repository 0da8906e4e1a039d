"""What features hold: probes of the true factors and their velocities, slowness, rank and distinctness."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from srl.core.chunks import even_chunks
from srl.data.frames import FrameSet
from srl.encoders.base import Encoder
from srl.evaluation.regression import Fit, fit_linear

MAX_ROWS, MAX_VALUES = 20_000, 40_000_000
MIN_PROBE_ROWS = 5
RUN_LENGTH = 8  # a sample keeps runs of consecutive frames, so that change can be measured
MAX_STACKED_FEATURES = 512  # of one frame
TELEPORT = 5  # times the 90th percentile of a factor's moves
NEIGHBOURS, NEIGHBOUR_ROWS = 5, 2000


def sample_size(n_features: int) -> int:
    return max(2 * RUN_LENGTH, min(MAX_ROWS, MAX_VALUES // n_features))


@dataclass(frozen=True)
class Sample:
    """Features of a bounded number of frames, spread over a whole set."""

    rows: np.ndarray
    features: np.ndarray
    factors: np.ndarray
    follows: np.ndarray  # True where a row is the next frame of the same episode as the row before

    @classmethod
    def of(cls, encoder: Encoder, frames: FrameSet, encoded: np.ndarray | None = None) -> Sample:
        """`encoded` is the features of all the frames, if the caller has them."""
        limit = sample_size(encoder.n_features)
        rows = np.arange(len(frames))
        if len(rows) > limit:
            starts = np.linspace(0, len(rows) - RUN_LENGTH, limit // RUN_LENGTH).astype(int)
            rows = (starts[:, None] + np.arange(RUN_LENGTH)).ravel()
        if encoded is None:
            inputs = frames.channel(encoder.reads)
            chunks = even_chunks(rows, encoder.n_pixels, most=16_000_000)
            features = np.vstack([encoder.encode(inputs[chunk]) for chunk in chunks])
        else:
            features = encoded[rows]
        follows = (np.diff(rows, prepend=-2) == 1) & ~frames.first[rows]
        return cls(rows, features, frames.factors[rows], follows)


@dataclass(frozen=True)
class Probe:
    r2: float
    true: np.ndarray
    predicted: np.ndarray
    train_r2: float | None = None  # far above `r2` if the encoder or the probe learned its frames by heart


def probe_factors(
    train: Sample, test: Sample, names: Sequence[str], model: str = "ridge"
) -> tuple[dict[str, Probe], dict[str, Probe]]:
    """Probes of the factors and of their velocities, fitted on `train` and scored on `test`.

    Frames where a factor is undefined are skipped. One that is nearly always undefined, or constant in the
    held-out episodes, has no R² and is left out.
    """
    if not names:
        return {}, {}
    fit = fit_linear(train.features, train.factors, model)
    positions = score(names, train.factors, test.factors, predict(fit, test.features))
    for name, own in score(names, train.factors, train.factors, predict(fit, train.features)).items():
        if name in positions:
            positions[name] = replace(positions[name], train_r2=own.r2)
    if min(train.follows.sum(), test.follows.sum()) < MIN_PROBE_ROWS:
        return positions, {}

    def stacked(sample: Sample) -> np.ndarray:
        # Twice the width would cost several times the first fit, so wide features go through its read-outs.
        wide = sample.features.shape[1] > MAX_STACKED_FEATURES
        values = predict(fit, sample.features) if wide else sample.features
        return np.hstack([values[sample.follows], _changes(values, sample.follows)])

    moves, held_out = _velocities(train, test)
    predicted = predict(fit_linear(stacked(train), moves, model), stacked(test))
    return positions, score(names, moves, held_out, predicted)


def predict(fit: Fit, features: np.ndarray) -> np.ndarray:
    weights, intercepts = fit
    return features @ weights + intercepts


def score(
    names: Sequence[str], fitted: np.ndarray, held_out: np.ndarray, predictions: np.ndarray
) -> dict[str, Probe]:
    probes = {}
    for column, name in enumerate(names):
        scored = np.isfinite(held_out[:, column])
        true, predicted = held_out[scored, column].astype(np.float64), predictions[scored, column]
        if min(np.isfinite(fitted[:, column]).sum(), len(true)) >= MIN_PROBE_ROWS and np.ptp(true) > 0:
            probes[name] = Probe(float(1 - np.mean((true - predicted) ** 2) / true.var()), true, predicted)
    return probes


def _changes(values: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """Each row less the row before, within episodes."""
    later = np.flatnonzero(follows)
    return values[later] - values[later - 1]


def _velocities(*samples: Sample) -> list[np.ndarray]:
    """Each factor's change in a step, or NaN for a teleport: a few of those would be most of the variance."""
    changes = [_changes(sample.factors, sample.follows) for sample in samples]
    for column, sizes in enumerate(np.abs(np.vstack(changes)).T):
        if len(moves := sizes[sizes > 0]):
            limit = TELEPORT * np.quantile(moves, 0.9, method="lower")
            for change in changes:
                change[np.abs(change[:, column]) > limit, column] = np.nan
    return changes


def _varying(factors: np.ndarray) -> np.ndarray:
    """The columns that are defined often enough to be judged, and take more than one value."""
    known = [column[np.isfinite(column)] for column in factors.T]
    return factors[:, [len(values) >= MIN_PROBE_ROWS and np.ptp(values) > 0 for values in known]]


def ground_truth_correlation(sample: Sample) -> float | None:
    """GTC: each factor's largest absolute correlation with any one feature, averaged over the factors."""
    features = sample.features.compress(np.ptp(sample.features, axis=0) > 0, axis=1)
    best = []
    for factor in _varying(sample.factors).T:
        known = np.isfinite(factor)
        values, true = features[known], factor[known] - factor[known].mean(dtype=np.float64)
        values -= values[0].copy()  # first, so that a feature that rests on these frames is exactly zero
        values -= values.mean(axis=0)
        norms = np.sqrt(np.einsum("ij,ij->j", values, values)) * np.linalg.norm(true)
        best.append(np.max(np.abs(true.astype(values.dtype) @ values) / norms.clip(min=1e-30), initial=0))
    return float(np.mean(np.minimum(best, 1))) if best else None


def knn_mse(sample: Sample, neighbours: int = NEIGHBOURS) -> float | None:
    """The mean squared distance between the true states of a frame and of its nearest frames by features."""
    from sklearn.neighbors import NearestNeighbors

    factors = _varying(sample.factors).astype(np.float64)
    rows = np.flatnonzero(np.isfinite(factors).all(axis=1))
    if not factors.size or len(rows) <= neighbours:
        return None
    # More frames would bring every neighbour closer, so the count is the same for each encoder.
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), NEIGHBOUR_ROWS)).round().astype(int)]
    features, states = sample.features[rows], factors[rows]
    varies = np.ptp(features, axis=0) > 0
    search = NearestNeighbors(n_neighbors=neighbours, algorithm="brute")
    nearest = search.fit(features[:, varies] if varies.any() else features).kneighbors(return_distance=False)
    return float(np.square(states[nearest] - states[:, None]).sum(axis=2).mean())


def slowness(sample: Sample) -> np.ndarray:
    """Δ = ⟨(y(t+1) − y(t))²⟩ / var(y) for each feature that varies. Lower is slower; white noise has 2."""
    variance = sample.features.var(axis=0)
    if not sample.follows.any():
        return np.empty(0)
    change = np.square(_changes(sample.features, sample.follows)).mean(axis=0)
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
