"""Thin matrix products. BLAS spends as long packing such matrices as multiplying them."""

import numpy as np
from numba import njit

ROWS_IN_TILE = 352  # not a power of two, or the rows of a tile would share cache sets
REORDER_SUMS = {"reassoc", "contract"}  # enough to vectorise, while NaN and infinity still spread


@njit(cache=True, fastmath=REORDER_SUMS)
def dot_rows(left: np.ndarray, right: np.ndarray, symmetric: bool) -> np.ndarray:
    """`left @ right.T` for C-ordered matrices. If it is `symmetric`, only half is computed.

    Sixteen dot products advance together, so that their sums stay in registers. At an edge the last row
    repeats, which gives every entry the same order of summation whatever the number of rows.
    """
    product = np.empty((len(left), len(right)), left.dtype)
    for i in range(0, len(left), 4):
        i0, i1, i2, i3 = _four_rows(i, len(left))
        for j in range(i if symmetric else 0, len(right), 4):
            j0, j1, j2, j3 = _four_rows(j, len(right))
            s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = u0 = u1 = u2 = u3 = v0 = v1 = v2 = v3 = left.dtype.type(0)
            for k in range(left.shape[1]):
                s, t, u, v = left[i0, k], left[i1, k], left[i2, k], left[i3, k]
                r0, r1, r2, r3 = right[j0, k], right[j1, k], right[j2, k], right[j3, k]
                s0, s1, s2, s3 = s0 + s * r0, s1 + s * r1, s2 + s * r2, s3 + s * r3
                t0, t1, t2, t3 = t0 + t * r0, t1 + t * r1, t2 + t * r2, t3 + t * r3
                u0, u1, u2, u3 = u0 + u * r0, u1 + u * r1, u2 + u * r2, u3 + u * r3
                v0, v1, v2, v3 = v0 + v * r0, v1 + v * r1, v2 + v * r2, v3 + v * r3
            product[i3, j3], product[i3, j2], product[i3, j1], product[i3, j0] = v3, v2, v1, v0
            product[i2, j3], product[i2, j2], product[i2, j1], product[i2, j0] = u3, u2, u1, u0
            product[i1, j3], product[i1, j2], product[i1, j1], product[i1, j0] = t3, t2, t1, t0
            product[i0, j3], product[i0, j2], product[i0, j1], product[i0, j0] = s3, s2, s1, s0
    if symmetric:
        for i in range(len(left)):
            for j in range(i):
                product[i, j] = product[j, i]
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
def _four_rows(first: int, n_rows: int) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    last = n_rows - 1
    second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
    return np.uint64(first), np.uint64(second), np.uint64(third), np.uint64(fourth)
