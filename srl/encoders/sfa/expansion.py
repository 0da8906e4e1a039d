"""Polynomial expansion."""

import numpy as np
from numba import njit

from srl.core.geometry import expanded_size
from srl.encoders.sfa.products import scale_run


def expand(rows: np.ndarray, degree: int) -> np.ndarray:
    """Each row's monomials of degree 1 to `degree`, in a new array: x, y, then x², xy, y², and so on."""
    expanded = np.empty((len(rows), expanded_size(rows.shape[1], degree)), rows.dtype)
    fill_monomials(np.ascontiguousarray(rows), degree, expanded)
    return expanded


@njit(cache=True)
def fill_monomials(rows: np.ndarray, degree: int, expanded: np.ndarray) -> None:
    """Write the monomials of `rows` to the first rows of `expanded`."""
    width, size = rows.shape[1], expanded.shape[1]
    starts = np.empty(width, np.int64)  # where the last degree's monomials begin to hold no earlier input
    for row in range(len(rows)):
        for i in range(width):
            expanded[row, i], starts[i] = rows[row, i], row * size + i
        end = row * size + width
        for power in range(2, degree + 1):
            last_end = end
            for i in range(width):
                length = last_end - starts[i]
                if power == 2:  # reading what was only just written would stall
                    scale_run(expanded, end, rows, row * width + i, length, rows[row, i])
                else:
                    scale_run(expanded, end, expanded, starts[i], length, rows[row, i])
                starts[i] = end
                end += length
