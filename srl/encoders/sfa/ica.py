"""Independent component analysis of slow features."""

import warnings

import numpy as np

from srl.encoders.sfa.linear import Moments, Projection

MOST_SAMPLES = 20_000


class Unmixer:
    """Whitens on every frame, and finds the rotation on an even sample of them."""

    def __init__(self, n_frames: int, seed: int) -> None:
        self.seed = seed
        self._every = -(-n_frames // MOST_SAMPLES)
        self._sample: list[np.ndarray] = []
        self._moments: Moments | None = None

    def add(self, features: np.ndarray, first: np.ndarray) -> None:
        features = features.astype(np.float64)
        if self._moments is None:
            self._moments, self._last = Moments(features[0]), features[:1]
        self._sample.append(features[-self._moments.n_samples % self._every :: self._every].copy())
        self._moments.add_series(np.vstack([self._last, features]) - self._moments.origin, ~first)
        self._last = features[-1:]

    def solve(self) -> Projection:
        """Components with unit variance, slowest first. Those beyond the features' rank are zero."""
        from sklearn.decomposition import FastICA
        from sklearn.exceptions import ConvergenceWarning

        assert self._moments is not None
        mean, weights, delta = self._moments.solve(len(self._moments.origin))
        if rank := int(weights.any(axis=0).sum()):
            white = (np.concatenate(self._sample) - mean) @ weights[:, :rank]
            # Gaussian directions never settle, and any rotation of them is as good as another.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                rotation = FastICA(whiten=False, random_state=self.seed).fit(white).components_.T
            rotated_delta = delta[:rank] @ rotation**2
            order = rotated_delta.argsort()
            weights[:, :rank], delta[:rank] = weights[:, :rank] @ rotation[:, order], rotated_delta[order]
        return Projection(mean, weights, delta)
