"""Linear SFA: the second moments of a signal and of its steps, and the slowest directions in them."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from srl.core.errors import UserError

# An input is redundant when the others explain all but this share of its variance: the rest is rounding.
REDUNDANT_BELOW = {np.dtype(np.float64): 1e-11, np.dtype(np.float32): 1e-5}


class Projection(NamedTuple):
    """y = (x − mean) @ weights. `delta` is each output's mean squared step, slowest first."""

    mean: np.ndarray
    weights: np.ndarray
    delta: np.ndarray

    def with_equal_steps(self) -> Projection:
        """Each output that moves at all is scaled down to the Δ of the slowest that does."""
        delta = np.minimum(self.delta, self.delta[self.delta > 0].min(initial=np.inf))
        shares = np.divide(delta, self.delta, out=np.ones_like(delta), where=self.delta > 0)
        return Projection(self.mean, self.weights * np.sqrt(shares), delta)


def _rows(series: np.ndarray, kept: np.ndarray | None = None) -> np.ndarray:
    """The samples at the `kept` times, as a matrix."""
    return (series if kept is None or kept.all() else series[kept]).reshape(-1, series.shape[-1])


class Moments:
    """Running sums over a signal. Samples are measured from `origin`, so that no large mean cancels."""

    def __init__(self, origin: np.ndarray) -> None:
        size = len(origin)
        self.origin = origin
        self.n_samples = self.n_steps = 0
        self.total = np.zeros(size)
        self.sample_products, self.step_products = np.zeros((size, size)), np.zeros((size, size))
        self.redundant_below = REDUNDANT_BELOW[np.dtype(np.float64)]

    def add_samples(self, offsets: np.ndarray, counts: np.ndarray | None = None) -> None:
        """Add samples less `origin`, each `counts` times. `offsets` is overwritten; its type is kept."""
        weights = np.ones(len(offsets), offsets.dtype) if counts is None else counts.astype(offsets.dtype)
        self.n_samples += len(offsets) if counts is None else int(counts.sum())
        self.total += weights @ offsets
        self.sample_products += self._products(offsets, counts)

    def add_steps(self, steps: np.ndarray, counts: np.ndarray | None = None) -> None:
        """Add differences between consecutive samples, in the manner of `add_samples`."""
        self.n_steps += len(steps) if counts is None else int(counts.sum())
        self.step_products += self._products(steps, counts)

    def add_series(self, offsets: np.ndarray, joined: np.ndarray) -> None:
        """Add consecutive samples less `origin`, (time, ..., size), and the steps that `joined` marks.

        `offsets[0]` is not added: it precedes the first sample, and `joined[t]` is for the step from row t.
        Samples go in pairs, as 2(xxᵀ + yyᵀ) = (x + y)(x + y)ᵀ + (y − x)(y − x)ᵀ. The last term is that of a
        step, which saves a quarter of the work.
        """
        before, left, right = offsets[:-1:2], offsets[1::2], offsets[2::2]
        self.add_steps(_rows(left - before, joined[::2]))
        if len(left) > len(right):
            self.add_samples(_rows(left[-1:]))
        sums, gaps, linked = _rows(left[: len(right)] + right), right - left[: len(right)], joined[1::2]
        steps = _rows(gaps, linked)
        step_products = self._products(steps)
        self.step_products += step_products
        pair_products = self._products(sums) + step_products
        if not linked.all():
            pair_products += self._products(_rows(gaps, ~linked))
        pair_products /= 2
        self.sample_products += pair_products
        self.total += np.ones(len(sums), sums.dtype) @ sums
        self.n_samples, self.n_steps = self.n_samples + 2 * len(sums), self.n_steps + len(steps)

    def _products(self, rows: np.ndarray, counts: np.ndarray | None = None) -> np.ndarray:
        self.redundant_below = max(self.redundant_below, REDUNDANT_BELOW[rows.dtype])
        if counts is not None and counts.max() > 1:
            rows *= np.sqrt(counts).astype(rows.dtype)[:, None]
        return rows.T @ rows

    def solve(self, n_outputs: int, noise: float = 0.0) -> Projection:
        """Minimise Δ = wᵀ(D + 2σ²I)w subject to wᵀ(C + σ²I)w = 1, with the outputs uncorrelated.

        C is the covariance, D that of the steps, and σ² the variance of white `noise` on the input.
        Outputs beyond the input's rank are zero.
        """
        if not self.n_steps:
            raise UserError("SFA needs two consecutive samples, and every episode here has only one.")
        size = len(self.origin)
        offset = self.total / self.n_samples
        covariance = self.sample_products / self.n_samples - offset[:, None] * offset
        step_covariance = self.step_products / self.n_steps
        if noise:
            covariance.flat[:: size + 1] += noise
            step_covariance.flat[:: size + 1] += 2 * noise
        weights, delta = np.zeros((size, n_outputs)), np.zeros(n_outputs)

        # Unit variances make the test of rank independent of each input's units.
        variance = covariance.diagonal()
        scale = np.where(variance > 0, variance, np.inf) ** -0.5
        rescale = scale[:, None] * scale
        covariance *= rescale
        step_covariance *= rescale
        # Pivoted Cholesky whitens a largest independent set of inputs, at a tenth of an eigensolver's cost.
        root, order, rank, _ = lapack.dpstrf(covariance.T, self.redundant_below, lower=1, overwrite_a=1)
        if found := min(rank, n_outputs):
            kept, root = order[:rank] - 1, root[:rank, :rank]
            whitened, _ = lapack.dsygst(step_covariance[kept][:, kept].T, root, lower=1, overwrite_a=1)
            work = int(lapack.dsyevr_lwork(rank)[0])
            values, vectors, *_, failed = lapack.dsyevr(whitened, range="I", iu=found, lower=1, lwork=work)
            if failed:
                raise np.linalg.LinAlgError("The eigensolver did not converge.")
            slowest = lapack.dtrtrs(root, vectors, lower=1, trans=1)[0] * scale[kept, None]
            largest = slowest[np.abs(slowest).argmax(axis=0), np.arange(found)]
            weights[kept, :found] = slowest * np.sign(largest)
            delta[:found] = np.maximum(values[:found], 0)
        return Projection(self.origin + offset, weights, delta)
