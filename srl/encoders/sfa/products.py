"""Compiled loops over thin matrices. BLAS spends as long packing such matrices as multiplying them."""

from typing import Any

import numpy as np
from numba import njit

ROWS_IN_TILE = 352  # not a power of two, or the rows of a tile would share cache sets
REORDER_SUMS = {"reassoc", "contract"}  # enough to vectorise, while NaN and infinity still spread


@njit(cache=True, fastmath=REORDER_SUMS)
def dot_rows(left: np.ndarray, right: np.ndarray, symmetric: bool) -> np.ndarray:
    """`left @ right.T` for C-ordered matrices. If it is `symmetric`, only half is computed.

    Each entry has the same order of summation whatever the number of rows, which BLAS does not promise.
    """
    product = np.empty((len(left), len(right)), left.dtype)
    for i in range(len(left)):
        for j in range(len(right)):
            if symmetric and j < i:
                product[i, j] = product[j, i]
                continue
            total = left.dtype.type(0)
            for k in range(left.shape[1]):
                total += left[i, k] * right[j, k]
            product[i, j] = total
    return product


@njit(cache=True, fastmath=REORDER_SUMS)
def sum_narrow_series(
    series: np.ndarray,
    joined: np.ndarray,
    origin: np.ndarray,
    total: np.ndarray,
    sample_products: np.ndarray,
    step_products: np.ndarray,
) -> None:
    """Add to the sums of `Moments`. `joined[t]` tells whether a step leads from row t − 1 to row t."""
    width = series.shape[1]
    offsets, steps = np.empty((width, ROWS_IN_TILE)), np.empty((width, ROWS_IN_TILE))
    for start in range(0, len(series), ROWS_IN_TILE):
        tile, links = series[start : start + ROWS_IN_TILE], joined[start : start + ROWS_IN_TILE]
        for i in range(width):
            centre, tile_total = origin[i], 0.0
            for t in range(len(tile)):
                offsets[i, t] = tile[t, i] - centre
            for t in range(len(tile)):
                tile_total += offsets[i, t]
            total[i] += tile_total
            steps[i, 0] = (tile[0, i] - series[start - 1, i]) * links[0]
            for t in range(len(tile) - 1):
                steps[i, t + 1] = (offsets[i, t + 1] - offsets[i, t]) * links[t + 1]
        offsets[:, len(tile) :] = steps[:, len(tile) :] = 0
        sample_products += dot_rows(offsets, offsets, True)
        step_products += dot_rows(steps, steps, True)


@njit(cache=True, inline="always")
def scale_run(target: Any, at: int, source: Any, start: int, length: int, factor: Any) -> None:
    """Write `factor` times a run of `source` to `target`. Flat indices spare a view of each run."""
    for offset in range(length):
        target.flat[at + offset] = factor * source.flat[start + offset]
