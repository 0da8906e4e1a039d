"""Slow feature analysis of plain time series, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import assert_all_finite, check_is_fitted, validate_data

from srl.core import checks
from srl.core.chunks import slices
from srl.core.errors import UserError
from srl.core.geometry import MATRICES_TO_SOLVE, expanded_size
from srl.encoders.sfa.expansion import expand
from srl.encoders.sfa.linear import Moments
from srl.encoders.sfa.products import sum_narrow_series

VALUES_IN_CACHE, FEWEST_ROWS = 32_768, 2048
WIDEST_NARROW = 48  # beyond this, BLAS multiplies as fast as our own loops
SURELY_FITS_BYTES = 100_000_000  # asking the system takes as long as a small fit


class SFA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Finds the polynomials of a time series that change most slowly. Rows are consecutive samples.

    `n_components` features are kept, or all if None; any beyond the input's rank are zero. `noise` is the
    variance of white noise assumed on the expanded input, and regularises.

    After `fit`, features are `(expanded - mean_) @ components_.T`, and `delta_values_` holds their mean
    squared steps. Without noise they have zero mean and unit variance, and are uncorrelated.
    """

    def __init__(self, n_components: int | None = None, *, degree: int = 1, noise: float = 0.0) -> None:
        self.n_components = n_components
        self.degree = degree
        self.noise = noise

    def fit(self, X: Any, y: Any = None, episodes: Any = None) -> Self:
        """`episodes` labels each row, and no step is taken between rows whose labels differ."""
        series = self._checked(X, reset=True)
        size = expanded_size(series.shape[1], checks.count("degree", self.degree))
        noise = checks.number("noise", self.noise, minimum=0)
        n_components = size if self.n_components is None else checks.count("n_components", self.n_components)
        if n_components > size:
            raise UserError(
                f"n_components={n_components} exceeds the {size} inputs that {series.shape[1]} feature(s) "
                f"give at degree {self.degree}."
            )
        if (needed := 8 * MATRICES_TO_SOLVE * size**2) > SURELY_FITS_BYTES:
            checks.fits_in_memory(f"SFA on {size:,} inputs", needed, "Lower degree, or reduce X first.")
        labels = None if episodes is None else np.asarray(episodes)
        if labels is not None and labels.shape != (len(series),):
            raise UserError(f"episodes needs one label for each of {len(series)} rows, not {labels.shape}.")

        # Powers of values far from zero are nearly collinear. A shift leaves the same polynomials in reach.
        self.shift_ = series.mean(axis=0) if self.degree > 1 else np.zeros(series.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            moments = self._moments(series, labels, size)
        if not np.isfinite(moments.sample_products.trace()):
            assert_all_finite(series, input_name="X")
            raise UserError("X's values are too large to square. Scale them first.")
        self.mean_, weights, self.delta_values_ = moments.solve(n_components, noise)
        self.components_ = weights.T
        return self

    def transform(self, X: Any) -> np.ndarray:
        if not hasattr(self, "components_"):
            check_is_fitted(self, "components_")
        series = self._checked(X, reset=False)
        features = np.empty((len(self.components_), len(series)))
        bias = (self.components_ @ self.mean_)[:, None]
        with np.errstate(invalid="ignore"):
            for rows in _pieces(len(series), len(self.mean_)):
                np.subtract(self.components_ @ self._expanded(series[rows]).T, bias, out=features[:, rows])
        if not np.isfinite(features).all():
            assert_all_finite(series, input_name="X")
        return features.T

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _moments(self, series: np.ndarray, labels: np.ndarray | None, size: int) -> Moments:
        moments = Moments(self._expanded(series[:1])[0])
        joined = np.zeros(len(series), bool)
        joined[1:] = True if labels is None else labels[1:] == labels[:-1]
        if self.degree == 1 and size <= WIDEST_NARROW:
            sums = (moments.total, moments.sample_products, moments.step_products)
            sum_narrow_series(series, joined, moments.origin, *sums)
            moments.n_samples, moments.n_steps = len(series), int(np.count_nonzero(joined))
            return moments
        for rows in _pieces(len(series), size):
            window = series[rows.start - 1 : rows.stop] if rows.start else series[np.r_[0, rows]]
            moments.add_series(self._expanded(window) - moments.origin, joined[rows])
        return moments

    def _expanded(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.degree == 1 else expand(rows - self.shift_, int(self.degree))

    def _checked(self, X: Any, reset: bool) -> np.ndarray:
        """Float64 rows, which may hold NaN. scikit-learn's check outlasts a small fit, so arrays skip it."""
        plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and len(X) > 1 and X.size
        if plain and not hasattr(self, "feature_names_in_") and (reset or X.shape[1] == self.n_features_in_):
            self.n_features_in_: int = X.shape[1]
            return X
        return validate_data(self, X, reset=reset, dtype=np.float64, ensure_min_samples=2 if reset else 1)


def _pieces(n_rows: int, width: int) -> list[slice]:
    return slices(n_rows, max(FEWEST_ROWS, VALUES_IN_CACHE // width))
