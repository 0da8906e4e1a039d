"""Our solver: sums over distinct patches and distinct consecutive pairs, weighted by their counts."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from srl.core.chunks import slices
from srl.core.geometry import KEPT_BYTES, ROWS_PER_PRODUCT, Network
from srl.encoders.sfa.expansion import expand
from srl.encoders.sfa.hierarchy import Hierarchy
from srl.encoders.sfa.linear import Moments, Projection
from srl.encoders.sfa.node import as_stage, centred_inputs, reduce_patches
from srl.encoders.sfa.patches import PatchTable

# Beyond this many distinct patches in a block, a stage with noise multiplies in float32 and sums in float64.
MOST_PATCHES_IN_FLOAT64 = 8192
MOST_DISTINCT_SHARE = 0.6  # of the first layer's patches; beyond it, merging costs more than it saves


class LayerInput(NamedTuple):
    """A block of frames as the layer at `depth` sees it."""

    depth: int
    grids: np.ndarray
    below: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        return 0 if self.below is None else self.grids.nbytes + self.below.nbytes


class MergingSolver:
    """Fits one stage in each pass over the same blocks of frames: two for each layer, from the bottom up."""

    def __init__(self, network: Network, noise: Sequence[float], clip: Sequence[float]) -> None:
        """`noise` holds a variance for each stage, and `clip` a bound for each layer."""
        self.network, self.noise, self.clip = network, noise, clip
        self.projections: list[Projection] = []
        self.merge = True  # unless few patches repeat in the first block
        self._block = 0
        self._kept: dict[int, LayerInput] = {}  # by block, so that fitted layers need not run again
        self._moments: Moments | None = None
        self._last_frame: np.ndarray | None = None

    def add(self, frames: np.ndarray, first: np.ndarray) -> None:
        if self._last_frame is not None and not first[0]:
            edge = self._climb(LayerInput(0, np.stack([self._last_frame, frames[0]])))
            self._add_block(edge, np.array([True, False]), steps_only=True)
        block = self._climb(self._kept.pop(self._block, LayerInput(0, frames)))
        if block.depth and sum(kept.nbytes for kept in [block, *self._kept.values()]) <= KEPT_BYTES:
            self._kept[self._block] = block
        self._add_block(block, first)
        self._last_frame, self._block = frames[-1].copy(), self._block + 1

    def finish_pass(self) -> None:
        assert self._moments is not None
        stage = len(self.projections)
        _, n_outputs = self.network.layers[stage // 2].stages[stage % 2]
        self.projections.append(self._moments.solve(n_outputs, self.noise[stage]))
        self._moments, self._last_frame, self._block = None, None, 0

    def _climb(self, block: LayerInput) -> LayerInput:
        """Up to the layer that is being fitted."""
        done, depth = block.depth, len(self.projections) // 2
        rest = self.network.layers[done:depth], self.projections[2 * done :], self.clip[done:]
        hierarchy = Hierarchy(*rest, len(block.grids), merge=self.merge, on_pixels=not done)
        grids, below = hierarchy.climb(block.grids, block.below)
        if self.merge and below is not None:
            below = below.copy()  # it is a small part of an array with room for every patch
        return LayerInput(depth, grids, below)

    def _add_block(self, block: LayerInput, first: np.ndarray, steps_only: bool = False) -> None:
        numbers, signal = self._distinct_inputs(block)
        counts = np.bincount(numbers.ravel())
        if self._moments is None:
            if not self.projections and len(counts) > MOST_PATCHES_IN_FLOAT64:
                self.merge = len(counts) <= MOST_DISTINCT_SHARE * numbers.size
            self._moments = Moments(signal(counts.argmax(axis=0, keepdims=True))[0])
        moments = self._moments
        rough = self.noise[len(self.projections)] > 0 and len(counts) > MOST_PATCHES_IN_FLOAT64
        precision = np.float32 if rough else np.float64
        if not self.merge and not steps_only:
            joined = np.append(False, ~first[1:])
            for times in slices(len(numbers), 2 * math.ceil(ROWS_PER_PRODUCT / numbers.shape[1])):
                window = numbers[np.r_[max(times.start - 1, 0), times]]
                offsets = np.subtract(signal(window.ravel()), moments.origin, dtype=precision)
                moments.add_series(offsets.reshape(*window.shape, -1), joined[times])
            return
        if not steps_only:
            for rows in slices(len(counts), ROWS_PER_PRODUCT):
                moments.add_samples(np.subtract(signal(rows), moments.origin, dtype=precision), counts[rows])
        before, after, repeats = _distinct_steps(numbers, first, len(counts))
        for rows in slices(len(repeats), ROWS_PER_PRODUCT):
            steps = np.subtract(signal(after[rows]), signal(before[rows]), dtype=precision)
            moments.add_steps(steps, repeats[rows])
        moments.n_steps += numbers[1:][~first[1:]].size - int(repeats.sum())  # those that changed nothing

    def _distinct_inputs(self, block: LayerInput) -> tuple[np.ndarray, Callable]:
        """Patch numbers as (frames, nodes), and a function from numbers to this stage's input rows."""
        depth, grids, below = block
        layer = self.network.layers[depth]
        table = PatchTable(layer, depth == 0, 1, len(grids) * layer.n_nodes, self.merge)
        numbers = table.number(grids).reshape(len(grids), -1)
        patches = table.patches[: table.count]
        if len(self.projections) % 2 == 0:
            zero = np.zeros(layer.patch_size, np.float32)
            return numbers, lambda rows: centred_inputs(patches[rows], below, zero)
        inner = reduce_patches(patches, below, as_stage(self.projections[-1]), table.per_frame)
        return numbers, lambda rows: expand(inner[rows], layer.degree)


def _distinct_steps(
    numbers: np.ndarray, first: np.ndarray, n_patches: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unordered pairs of unequal patches that follow each other at a node, and how often each does."""
    moved = (numbers[:-1] != numbers[1:]) & ~first[1:, None]
    before, after = numbers[:-1][moved], numbers[1:][moved]
    keys = np.minimum(before, after).astype(np.int64) * n_patches + np.maximum(before, after)
    pairs, repeats = np.unique(keys, return_counts=True)
    return *np.divmod(pairs, n_patches), repeats
