"""What a node computes from its patch, compiled, in float32.

A patch holds pixels or, if `below` is given, the numbers of the rows of `below` that it is made of.
Centring precedes each product, because a bias folded into it would cancel in float32.
"""

import numpy as np
from numba import njit

from srl.encoders.sfa.expansion import fill_monomials
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.products import dot_rows, scale_run

BRIGHTEST = 255
ROWS_IN_CACHE = 12

Stage = tuple[np.ndarray, np.ndarray]  # the mean, and a row of weights for each output


def as_stage(projection: Projection) -> Stage:
    return projection.mean.astype(np.float32), np.array(projection.weights.T, np.float32, order="C")


@njit(cache=True)
def centred_inputs(patches: np.ndarray, below: np.ndarray | None, mean: np.ndarray) -> np.ndarray:
    """Each patch's values less `mean`, with pixels scaled to [0, 1]. Rows of `patches` may be padded."""
    rows = np.empty((len(patches), len(mean)), np.float32)
    for row in range(len(patches)):
        if below is None:
            for i in range(len(mean)):
                rows[row, i] = np.float32(patches[row, i]) * np.float32(1 / BRIGHTEST) - mean[i]
        else:
            width = below.shape[1]
            for cell in range(len(mean) // width):
                at = row * len(mean) + cell * width
                scale_run(rows, at, below, patches[row, cell] * width, width, np.float32(1))
            for i in range(len(mean)):
                rows[row, i] -= mean[i]
    return rows


@njit(cache=True)
def reduce_patches(patches: np.ndarray, below: np.ndarray | None, reduction: Stage) -> np.ndarray:
    """The linear SFA before the expansion."""
    mean, weights = reduction
    inner = np.empty((len(patches), len(weights)), np.float32)
    for start in range(0, len(patches), ROWS_IN_CACHE):
        some = dot_rows(centred_inputs(patches[start : start + ROWS_IN_CACHE], below, mean), weights, False)
        scale_run(inner, start * len(weights), some, 0, some.size, np.float32(1))
    return inner


@njit(cache=True)
def run_nodes(
    patches: np.ndarray,
    below: np.ndarray | None,
    reduction: Stage,
    degree: int,
    selection: Stage,
    clip: float,
    outputs: np.ndarray,
) -> None:
    """Linear SFA, expansion, linear SFA and clipping, into `outputs`."""
    mean, weights = selection
    expanded = np.empty((ROWS_IN_CACHE, len(mean)), np.float32)
    for start in range(0, len(patches), ROWS_IN_CACHE):
        inner = reduce_patches(patches[start : start + ROWS_IN_CACHE], below, reduction)
        fill_monomials(inner, degree, expanded)
        for row in range(len(inner)):
            for i in range(len(mean)):
                expanded[row, i] -= mean[i]
        slow = dot_rows(expanded[: len(inner)], weights, False)
        values, clipped, bound = slow.ravel(), outputs[start:].ravel(), np.float32(clip)
        for i in range(len(values)):
            clipped[i] = min(max(values[i], -bound), bound)
