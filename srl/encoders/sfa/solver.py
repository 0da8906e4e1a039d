"""Our solver: sums over distinct patches and distinct consecutive pairs, weighted by their counts."""

from collections.abc import Callable, Sequence

import numpy as np

from srl.core.chunks import slices
from srl.core.geometry import ROWS_PER_PRODUCT, Network
from srl.encoders.sfa.expansion import expand
from srl.encoders.sfa.hierarchy import Hierarchy
from srl.encoders.sfa.linear import Moments, Projection
from srl.encoders.sfa.node import as_stage, centred_inputs, reduce_patches
from srl.encoders.sfa.patches import PatchTable

# Beyond this many distinct patches in a block, a stage with noise multiplies in float32 and sums in float64.
MOST_PATCHES_IN_FLOAT64 = 8192


class MergingSolver:
    """Fits one stage in each pass over the frames: two for each layer, from the bottom up."""

    def __init__(self, network: Network, noise: Sequence[float], clip: Sequence[float]) -> None:
        """`noise` holds a variance for each stage, and `clip` a bound for each layer."""
        self.network, self.noise, self.clip = network, noise, clip
        self.projections: list[Projection] = []
        self._moments: Moments | None = None
        self._last_frame: np.ndarray | None = None

    def add(self, frames: np.ndarray, first: np.ndarray) -> None:
        if self._last_frame is not None and not first[0]:
            edge = np.stack([self._last_frame, frames[0]])
            self._add_block(edge, np.array([True, False]), steps_only=True)
        self._add_block(frames, first)
        self._last_frame = frames[-1].copy()

    def finish_pass(self) -> None:
        assert self._moments is not None
        stage = len(self.projections)
        _, n_outputs = self.network.layers[stage // 2].stages[stage % 2]
        self.projections.append(self._moments.solve(n_outputs, self.noise[stage]))
        self._moments = self._last_frame = None

    def _add_block(self, frames: np.ndarray, first: np.ndarray, steps_only: bool = False) -> None:
        numbers, signal = self._distinct_inputs(frames)
        counts = np.bincount(numbers.ravel())
        if self._moments is None:
            self._moments = Moments(signal(counts.argmax(axis=0, keepdims=True))[0])
        moments = self._moments
        rough = self.noise[len(self.projections)] > 0 and len(counts) > MOST_PATCHES_IN_FLOAT64
        precision = np.float32 if rough else np.float64
        if not steps_only:
            for rows in slices(len(counts), ROWS_PER_PRODUCT):
                moments.add_samples(np.subtract(signal(rows), moments.origin, dtype=precision), counts[rows])
        before, after, repeats = _distinct_steps(numbers, first, len(counts))
        for rows in slices(len(repeats), ROWS_PER_PRODUCT):
            steps = np.subtract(signal(after[rows]), signal(before[rows]), dtype=precision)
            moments.add_steps(steps, repeats[rows])
        moments.n_steps += numbers[1:][~first[1:]].size - int(repeats.sum())  # those that changed nothing

    def _distinct_inputs(self, frames: np.ndarray) -> tuple[np.ndarray, Callable]:
        """Patch numbers as (frames, nodes), and a function from numbers to this stage's input rows."""
        depth, expanded = divmod(len(self.projections), 2)
        layers = self.network.layers
        grids, below = Hierarchy(layers[:depth], self.projections, self.clip, len(frames)).climb(frames)
        table = PatchTable(layers[depth], depth == 0, 1, len(frames) * layers[depth].n_nodes)
        numbers = table.number(grids).reshape(len(frames), -1)
        patches = table.patches[: table.count]
        if not expanded:
            zero = np.zeros(layers[depth].patch_size, np.float32)
            return numbers, lambda rows: centred_inputs(patches[rows], below, zero)
        inner = reduce_patches(patches, below, as_stage(self.projections[-1]))
        return numbers, lambda rows: expand(inner[rows], layers[depth].degree)


def _distinct_steps(
    numbers: np.ndarray, first: np.ndarray, n_patches: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The unordered pairs of unequal patches that follow each other at a node, and how often each does."""
    moved = (numbers[:-1] != numbers[1:]) & ~first[1:, None]
    before, after = numbers[:-1][moved], numbers[1:][moved]
    keys = np.minimum(before, after).astype(np.int64) * n_patches + np.maximum(before, after)
    pairs, repeats = np.unique(keys, return_counts=True)
    return *np.divmod(pairs, n_patches), repeats
