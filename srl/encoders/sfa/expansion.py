"""Polynomial expansion."""

import numpy as np
from numba import njit

from srl.core.geometry import expanded_size


def expand(rows: np.ndarray, degree: int) -> np.ndarray:
    """Each row's monomials of degree 1 to `degree`, in a new array: x, y, then x², xy, y², and so on."""
    expanded = np.empty((len(rows), expanded_size(rows.shape[1], degree)), rows.dtype)
    _fill_monomials(np.ascontiguousarray(rows), degree, expanded)
    return expanded


@njit(cache=True)
def _fill_monomials(rows: np.ndarray, degree: int, expanded: np.ndarray) -> None:
    width = rows.shape[1]
    # Where the monomials of the last degree begin to hold no input before the i-th.
    # Indices are unsigned, because a check for negative ones would keep the loop from vectorising.
    starts = np.empty(width, np.uint64)
    for row in range(len(rows)):
        for i in range(width):
            expanded[row, i], starts[i] = rows[row, i], i
        end = np.uint64(width)
        for _ in range(degree - 1):
            last_end = end
            for i in range(width):
                factor, start = rows[row, i], starts[i]
                for offset in range(last_end - start):
                    expanded[row, end + offset] = factor * expanded[row, start + offset]
                starts[i] = end
                end += last_end - start
