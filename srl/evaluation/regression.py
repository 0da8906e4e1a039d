"""Linear regression of many targets at once, where each target is known on rows of its own."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

MODELS = ("ridge", "linear")
SPARSE_SHARE = 0.05

Fit = tuple[np.ndarray, np.ndarray]  # weights (features, targets), and an intercept for each target


def fit_linear(features: np.ndarray, targets: np.ndarray, model: str = "ridge") -> Fit:
    """Each target is fitted on the rows where it is not NaN. One with no such row gets zeros."""
    weights, intercepts = np.zeros((features.shape[1], targets.shape[1])), np.zeros(targets.shape[1])
    varies = np.flatnonzero(np.ptp(features, axis=0))
    resting = np.median(features[:: max(1, len(features) // 64)], axis=0)
    # A constant column stands in if nothing varies.
    kept = varies if len(varies) else np.arange(1)
    inputs = features.take(kept, axis=1)
    inputs -= resting[kept]
    # Too weak to cost accuracy, but it keeps directions that barely vary from getting huge weights.
    penalty = 1e-6 * len(inputs) * float(inputs.var(axis=0).sum()) / features.shape[1] + 1e-12
    is_sparse = np.count_nonzero(inputs) < SPARSE_SHARE * inputs.size
    solver = (
        _DenseRidge(inputs, penalty)
        if model == "ridge" and not is_sparse
        else _ScikitLearn(sparse.csr_array(inputs) if is_sparse else inputs, penalty, model)
    )
    for known, columns in _by_known_rows(targets):
        fitted = solver.fit(known, targets[known][:, columns].astype(np.float64))
        weights[kept[:, None], columns], intercepts[columns] = fitted
    return weights, intercepts - resting @ weights


def _by_known_rows(targets: np.ndarray) -> Iterator[tuple[np.ndarray, list[int]]]:
    """Targets that are known on the same rows, as the x and y of one object are, can share a solve."""
    known = np.isfinite(targets).T
    groups: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(known.any(axis=1)).tolist():
        groups.setdefault(known[column].tobytes(), []).append(column)
    return ((known[columns[0]], columns) for columns in groups.values())


class _ScikitLearn:
    def __init__(self, inputs: np.ndarray | sparse.csr_array, penalty: float, model: str) -> None:
        from sklearn.linear_model import LinearRegression, Ridge

        self.inputs = inputs.astype(np.float64)
        self.regression = Ridge(penalty) if model == "ridge" else LinearRegression()

    def fit(self, known: np.ndarray, targets: np.ndarray) -> Fit:
        self.regression.fit(self.inputs[known], targets)
        return np.atleast_2d(self.regression.coef_).T, self.regression.intercept_


class _DenseRidge:
    """Most of a fit's cost is the product of the inputs with themselves, so all fits share one."""

    def __init__(self, inputs: np.ndarray, penalty: float) -> None:
        self.inputs, self.penalty = inputs.astype(np.float64), penalty
        self.wide = inputs.shape[1] > inputs.shape[0]
        self.products = self.inputs @ self.inputs.T if self.wide else self.inputs.T @ self.inputs

    def fit(self, known: np.ndarray, targets: np.ndarray) -> Fit:
        mean, centred = known @ self.inputs / len(targets), np.zeros((len(known), targets.shape[1]))
        centred[known] = targets - targets.mean(axis=0)
        if self.wide:  # w = Xᵀ (X Xᵀ + λ)⁻¹ y
            kernel = self.products[np.ix_(known, known)]
            kernel -= kernel.mean(axis=0)
            kernel -= kernel.mean(axis=1, keepdims=True)
            dual = self._solve(kernel, centred[known])
            centred[known] = dual - dual.mean(axis=0)
            weights = self.inputs.T @ centred
        else:  # w = (Xᵀ X + λ)⁻¹ Xᵀ y
            unknown = self.inputs[~known]
            scatter = self.products - unknown.T @ unknown
            scatter -= np.outer(len(targets) * mean, mean)
            weights = self._solve(scatter, self.inputs.T @ centred)
        return weights, targets.mean(axis=0) - mean @ weights

    def _solve(self, matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
        matrix[np.diag_indices_from(matrix)] += self.penalty
        # The transpose is the same matrix, in the order in which LAPACK needs no copy.
        return linalg.cho_solve(linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False), right)
