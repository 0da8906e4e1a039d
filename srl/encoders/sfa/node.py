"""What a node computes from its patch, compiled, in float32.

A patch holds pixels or, if `below` is given, the numbers of the rows of `below` that it is made of.
Centring precedes each product, because a bias folded into it would cancel in float32.

A frame's features must not depend on what is encoded with it, and BLAS rounds a row by its place in the
matrix. So BLAS is used only where the patches are those of whole frames, `per_frame` for each.
"""

import math

import numpy as np
from numba import njit

from srl.encoders.sfa.expansion import fill_monomials
from srl.encoders.sfa.linear import Projection
from srl.encoders.sfa.products import dot_rows, scale_run

BRIGHTEST = 255
ROWS_IN_CACHE, MOST_ROWS_FOR_BLAS = 12, 100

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
def _tiles(n_patches: int, per_frame: int) -> list[tuple[int, int]]:
    """Runs of patches whose values fit in the cache. Whole frames are all cut alike."""
    group = per_frame or max(1, n_patches)
    size = math.ceil(group / math.ceil(group / MOST_ROWS_FOR_BLAS)) if per_frame else ROWS_IN_CACHE
    return [
        (start, min(start + size, first + group))
        for first in range(0, n_patches, group)
        for start in range(first, first + group, size)
    ]


@njit(cache=True)
def _project(rows: np.ndarray, weights: np.ndarray, per_frame: int) -> np.ndarray:
    return rows @ weights.T if per_frame else dot_rows(rows, weights, False)


@njit(cache=True)
def reduce_patches(
    patches: np.ndarray, below: np.ndarray | None, reduction: Stage, per_frame: int
) -> np.ndarray:
    """The linear SFA before the expansion."""
    mean, weights = reduction
    inner = np.empty((len(patches), len(weights)), np.float32)
    for start, stop in _tiles(len(patches), per_frame):
        some = _project(centred_inputs(patches[start:stop], below, mean), weights, per_frame)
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
    per_frame: int,
    outputs: np.ndarray,
) -> None:
    """Linear SFA, expansion, linear SFA and clipping, into `outputs`."""
    mean, weights = selection
    expanded = np.empty((min(per_frame, MOST_ROWS_FOR_BLAS) or ROWS_IN_CACHE, len(mean)), np.float32)
    for start, stop in _tiles(len(patches), per_frame):
        inner = reduce_patches(patches[start:stop], below, reduction, per_frame and stop - start)
        fill_monomials(inner, degree, expanded)
        for row in range(len(inner)):
            for i in range(len(mean)):
                expanded[row, i] -= mean[i]
        slow = _project(expanded[: len(inner)], weights, per_frame)
        values, clipped, bound = slow.ravel(), outputs[start:].ravel(), np.float32(clip)
        for i in range(len(values)):
            clipped[i] = min(max(values[i], -bound), bound)
